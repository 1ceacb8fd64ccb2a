/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The functions that hooks stand in front of.
 *
 * All are looked up together when the recorder starts, because dlsym() takes
 * the loader's lock and clears dlerror(). A hook looks one up itself only if
 * it runs before that.
 */
#ifndef EEG_PRELOAD_REAL_H
#define EEG_PRELOAD_REAL_H

#include "preload/sys.h"

struct eeg_real {
	void *function;
	const char *symbol; /* "name", or "name@VERSION" */
};

/* Declares the slot that EEG_REAL(hook) reads. */
#define EEG_DECLARE_REAL(hook, symbol_)                    \
	static struct eeg_real real_##hook                 \
		__attribute__((used, section("eeg_reals"), \
			       aligned(16))) = { .symbol = (symbol_) }

#define EEG_REAL(hook) ((__typeof__(&(hook)))eeg_real(&real_##hook))

/* Never NULL: a function that this libc lacks fails with ENOSYS. */
void *eeg_real_find(struct eeg_real *real);

EEG_INLINE void *eeg_real(struct eeg_real *real)
{
	void *function = __atomic_load_n(&real->function, __ATOMIC_RELAXED);

	return likely(function) ? function : eeg_real_find(real);
}

/* Called by the stand-in for dlsym(), which jumps to the function returned. */
void *eeg_before_dlsym(void *library, const char *name);

void eeg_real_find_all(void);

/* If the library is loaded twice, the later copy only passes calls on. */
bool eeg_is_first_copy(void);

/*
 * Whether another interposer stands between us and libc's locks. It must see
 * the calls that the program made, so locks are then never tried first.
 */
extern bool eeg_locks_interposed EEG_HIDDEN;

#endif
