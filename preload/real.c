/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/real.h"

#include <dlfcn.h>
#include <string.h>

#include "preload/text.h"

extern struct eeg_real __start_eeg_reals[] EEG_HIDDEN;
extern struct eeg_real __stop_eeg_reals[] EEG_HIDDEN;

bool eeg_locks_interposed = true;

/* The loader binds every copy to the first one's. It is 1 if that copy leads
 * straight to libc's locks. */
EEG_EXPORT char eeg_copy_mark;
extern char own_mark __attribute__((alias("eeg_copy_mark"))) EEG_HIDDEN;

bool eeg_is_first_copy(void)
{
	/* Or the compiler would take the two for one. */
	const char *volatile first = &eeg_copy_mark;

	return first == &own_mark;
}

static long missing_function(void)
{
	errno = ENOSYS;
	return -1;
}

static void *look_up(const char *symbol)
{
	const char *version = strchr(symbol, '@');
	char name[64];
	void *found;

	/* A program that was linked to a sanitizer's memcpy names no version,
	 * and so gets our oldest. */
	if (EEG_ARCH_HAS_OLD_SYMBOLS && eeg_starts_with(symbol, "memcpy@")) {
		found = dlsym(RTLD_NEXT, "memcpy");
		if (found != dlvsym(RTLD_NEXT, "memcpy", "GLIBC_2.14"))
			return found;
	}
	if (version) {
		eeg_text_copy(name, (size_t)(version - symbol) + 1, symbol);
		return dlvsym(RTLD_NEXT, name, version + 1);
	}
	found = dlsym(RTLD_NEXT, symbol);
	/* Before 2.36, RTLD_NEXT gave the oldest version, not the default. */
	version = strstr(symbol, "_clock")		   ? NULL :
		  eeg_starts_with(symbol, "pthread_cond_") ? "GLIBC_2.3.2" :
		  eeg_starts_with(symbol, "posix_spawn")   ? "GLIBC_2.15" :
							     NULL;
	if (EEG_ARCH_HAS_OLD_SYMBOLS && version &&
	    found == dlvsym(RTLD_NEXT, symbol, "GLIBC_2.2.5")) {
		void *current = dlvsym(RTLD_NEXT, symbol, version);

		return current ? current : found;
	}
	return found;
}

void *eeg_real_find(struct eeg_real *real)
{
	int saved = errno;
	void *function = look_up(real->symbol);

	dlerror();
	errno = saved;
	if (!function)
		return (void *)missing_function;
	__atomic_store_n(&real->function, function, __ATOMIC_RELAXED);
	return function;
}

static bool is_interposed(const char *symbol)
{
	void *next = dlsym(RTLD_NEXT, symbol);
	Dl_info of_mark, of_next;
	const char *mark;

	/* An explicit version finds libc's definition and no other. */
	if (next == dlvsym(RTLD_NEXT, symbol, EEG_ARCH_FIRST_GLIBC))
		return false;
	mark = dlsym(RTLD_NEXT, "eeg_copy_mark");
	return !mark || !dladdr(mark, &of_mark) || !dladdr(next, &of_next) ||
	       of_mark.dli_fbase != of_next.dli_fbase || !*mark;
}

void eeg_real_find_all(void)
{
	for (struct eeg_real *real = __start_eeg_reals; real < __stop_eeg_reals;
	     real++)
		if (!real->function)
			real->function = eeg_real_find(real);
	eeg_locks_interposed = is_interposed("pthread_mutex_lock") ||
			       is_interposed("pthread_rwlock_wrlock");
	own_mark = !eeg_locks_interposed;
	dlerror();
}
