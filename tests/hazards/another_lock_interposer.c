/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A library behind the tracer counts pthread_mutex_lock calls, as a deadlock
 * detector would. An interposer that tries locks first hides them from it.
 */
// lib:
// build: -L. -lanother_lock_interposer -Wl,-rpath,$ORIGIN
#include "tests/programs/helpers.h"

extern pthread_mutex_t watched;
extern int locks_seen;

#ifdef LIB
pthread_mutex_t watched = PTHREAD_MUTEX_INITIALIZER;
int locks_seen;

int pthread_mutex_lock(pthread_mutex_t *mutex)
{
	static int (*next)(pthread_mutex_t *);

	if (!next)
		next = dlsym(RTLD_NEXT, "pthread_mutex_lock");
	locks_seen += mutex == &watched;
	return next(mutex);
}
#else
int main(void)
{
	for (int i = 0; i < 1000; i++)
		CHECK(!pthread_mutex_lock(&watched) &&
		      !pthread_mutex_unlock(&watched));
	CHECK(locks_seen == 1000);
	work();
	puts("the library saw every lock");
	return 0;
}
#endif
