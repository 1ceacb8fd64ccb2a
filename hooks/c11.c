/* SPDX-License-Identifier: Apache-2.0 */
/*
 * C11's threads. glibc makes them from the POSIX calls, on the same objects,
 * but where no hook sees it. These do likewise, and so are recorded as those
 * calls.
 */
#include "hooks/hook.h"

#include <pthread.h>
#include <threads.h>

static int status_of(int error)
{
	switch (error) {
	case 0:
		return thrd_success;
	case ENOMEM:
		return thrd_nomem;
	case ETIMEDOUT:
		return thrd_timedout;
	case EBUSY:
		return thrd_busy;
	default:
		return thrd_error;
	}
}

#define AS(name, params, call)          \
	EEG_EXPORT int name params      \
	{                               \
		return status_of(call); \
	}
#define MUTEX ((pthread_mutex_t *)mutex)
#define COND ((pthread_cond_t *)cond)

AS(mtx_lock, (mtx_t * mutex), pthread_mutex_lock(MUTEX))
AS(mtx_trylock, (mtx_t * mutex), pthread_mutex_trylock(MUTEX))
AS(mtx_timedlock, (mtx_t * mutex, const struct timespec *until),
   pthread_mutex_timedlock(MUTEX, until))
AS(mtx_unlock, (mtx_t * mutex), pthread_mutex_unlock(MUTEX))
AS(cnd_wait, (cnd_t * cond, mtx_t *mutex), pthread_cond_wait(COND, MUTEX))
AS(cnd_timedwait, (cnd_t * cond, mtx_t *mutex, const struct timespec *until),
   pthread_cond_timedwait(COND, MUTEX, until))
AS(cnd_signal, (cnd_t * cond), pthread_cond_signal(COND))
AS(cnd_broadcast, (cnd_t * cond), pthread_cond_broadcast(COND))
/* The int comes back in the low half of the pointer, where thrd_join() looks.
 */
AS(thrd_create, (thrd_t * thread, thrd_start_t routine, void *argument),
   pthread_create(thread, NULL, (void *(*)(void *))(void *)routine, argument))

EEG_EXPORT int thrd_join(thrd_t thread, int *result)
{
	void *value = NULL;
	int error = pthread_join(thread, &value);

	if (result)
		*result = (int)(uintptr_t)value;
	return status_of(error);
}

EEG_EXPORT void thrd_exit(int result)
{
	pthread_exit((void *)(intptr_t)result);
}

EEG_EXPORT int thrd_sleep(const struct timespec *length, struct timespec *left)
{
	int error = clock_nanosleep(CLOCK_REALTIME, 0, length, left);

	return !error ? 0 : error == EINTR ? -1 : -2;
}

EEG_EXPORT void call_once(once_flag *flag, void (*routine)(void))
{
	pthread_once((pthread_once_t *)flag, routine);
}
