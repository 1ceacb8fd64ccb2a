/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/real.h"

#include <dlfcn.h>
#include <string.h>

#include "preload/text.h"

extern struct eeg_real __start_eeg_reals[] EEG_HIDDEN;
extern struct eeg_real __stop_eeg_reals[] EEG_HIDDEN;

bool eeg_locks_interposed = true;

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

	if (version) {
		eeg_text_copy(name, (size_t)(version - symbol) + 1, symbol);
		return dlvsym(RTLD_NEXT, name, version + 1);
	}
	found = dlsym(RTLD_NEXT, symbol);
	/* Before 2.36, RTLD_NEXT gave the oldest version, not the default. */
	if (EEG_ARCH_HAS_OLD_SYMBOLS &&
	    !strncmp(symbol, "pthread_cond_", strlen("pthread_cond_")) &&
	    found == dlvsym(RTLD_NEXT, symbol, "GLIBC_2.2.5")) {
		void *current = dlvsym(RTLD_NEXT, symbol, "GLIBC_2.3.2");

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
	/* An explicit version finds libc's definition and no other. */
	return dlsym(RTLD_NEXT, symbol) !=
	       dlvsym(RTLD_NEXT, symbol, EEG_ARCH_FIRST_GLIBC);
}

void eeg_real_find_all(void)
{
	for (struct eeg_real *real = __start_eeg_reals; real < __stop_eeg_reals;
	     real++)
		if (!real->function)
			real->function = eeg_real_find(real);
	eeg_locks_interposed = is_interposed("pthread_mutex_lock") ||
			       is_interposed("pthread_rwlock_wrlock");
	dlerror();
}
