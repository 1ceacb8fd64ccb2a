/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A timer's handler copies, sends and posts a semaphore while the main flow is
 * in the same calls or in malloc. An interposer that locks or allocates in a
 * hook deadlocks or corrupts the heap.
 */
#include <semaphore.h>
#include <sys/time.h>

#include "tests/programs/helpers.h"

static const struct itimerval soon = { .it_value = { 0, 100 } };
static char buffer[2 * BIG];
static int handler_pair[2];
static volatile sig_atomic_t ticks;
static sem_t posted;

static void tick(int number)
{
	int saved = errno;

	(void)number;
	safe_work(handler_pair, buffer);
	CHECK(sem_post(&posted) == 0);
	if (++ticks < 500)
		setitimer(ITIMER_REAL, &soon, NULL);
	errno = saved;
}

static void *nothing(void *unused)
{
	return unused;
}

int main(void)
{
	struct sigaction action = { .sa_handler = tick,
				    .sa_flags = SA_RESTART };
	pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	pthread_t thread;
	int count;

	/* Once there has been a second thread, malloc takes locks. */
	CHECK(pthread_create(&thread, NULL, nothing, NULL) == 0 &&
	      pthread_join(thread, NULL) == 0);
	CHECK(sem_init(&posted, 0, 0) == 0 &&
	      socketpair(AF_UNIX, SOCK_STREAM, 0, handler_pair) == 0);
	CHECK(sigaction(SIGALRM, &action, NULL) == 0 &&
	      setitimer(ITIMER_REAL, &soon, NULL) == 0);
	while (ticks < 500) {
		CHECK(pthread_mutex_lock(&lock) == 0);
		CHECK(send(-1, "", 0, 0) == -1);
		CHECK(pthread_mutex_unlock(&lock) == 0);
		for (int i = 0; i < 20; i++) {
			void *volatile block = malloc(5000);
			free(block);
		}
	}
	CHECK(sem_getvalue(&posted, &count) == 0 && count == 500);
	puts("500 handlers ran");
	return 0;
}
