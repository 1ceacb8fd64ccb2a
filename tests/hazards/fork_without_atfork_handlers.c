/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Makes children with _Fork and the raw system call, which run no atfork
 * handlers, while threads are busy. An interposer that relies on those
 * handlers inherits held locks and shared buffers.
 */
#include <stdatomic.h>
#include <sys/syscall.h>

#include "tests/programs/helpers.h"

static atomic_bool stop;
static char buffer[2 * BIG];

static void *spin(void *unused)
{
	pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

	while (!stop) {
		CHECK(pthread_mutex_lock(&lock) == 0);
		CHECK(send(-1, "", 0, 0) == -1);
		CHECK(pthread_mutex_unlock(&lock) == 0);
	}
	return unused;
}

int main(void)
{
	pthread_t threads[2];
	int pair[2];

	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
	for (int i = 0; i < 2; i++)
		CHECK(pthread_create(&threads[i], NULL, spin, NULL) == 0);
	for (int i = 0; i < 30; i++) {
		pid_t child = i % 2 ? _Fork() :
				      syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
		if (child == 0) {
			safe_work(pair, buffer);
			_exit(0);
		}
		CHECK(wait_status(child) == 0);
	}
	stop = 1;
	for (int i = 0; i < 2; i++)
		CHECK(pthread_join(threads[i], NULL) == 0);
	puts("30 children finished");
	return 0;
}
