/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Works in threads that libc starts for a timer, and cancels threads
 * asynchronously in the middle of their calls. An interposer knows nothing of
 * the first kind, and is left with half a record by the second.
 *
 * Symbols are bound at start. On aarch64, glibc 2.36 has wrong unwind rules for
 * _dl_runtime_resolve, so a thread cancelled there crashes, traced or not.
 */
// build: -Wl,-z,now
#include <semaphore.h>

#include "tests/programs/helpers.h"

static sem_t done;

static void expired(union sigval unused)
{
	(void)unused;
	work();
	sem_post(&done);
}

static void *spin(void *unused)
{
	pthread_spinlock_t lock;

	pthread_spin_init(&lock, 0);
	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
	sem_post(&done);
	while (!pthread_spin_lock(&lock))
		pthread_spin_unlock(&lock);
	return unused;
}

int main(void)
{
	struct sigevent event = { .sigev_notify = SIGEV_THREAD,
				  .sigev_notify_function = expired };
	const struct itimerspec once = { .it_value = { 0, 1000 } };
	timer_t timer;

	CHECK(!sem_init(&done, 0, 0) &&
	      !timer_create(CLOCK_MONOTONIC, &event, &timer));
	for (int i = 0; i < 20; i++) {
		pthread_t thread;
		void *result;

		CHECK(!timer_settime(timer, 0, &once, NULL) &&
		      !sem_wait(&done));
		CHECK(!pthread_create(&thread, NULL, spin, NULL) &&
		      !sem_wait(&done));
		CHECK(!usleep(200) && !pthread_cancel(thread));
		CHECK(!pthread_join(thread, &result) &&
		      result == PTHREAD_CANCELED);
	}
	puts("20 timers and 20 cancellations");
	return 0;
}
