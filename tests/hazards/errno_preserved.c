/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Expects errno to be 0 at startup, untouched by calls that succeed and exact
 * after calls that fail. An interposer's own system calls, or its unwinder's,
 * overwrite it.
 */
#include "tests/programs/helpers.h"

static char from[1 << 20], to[1 << 20];
static volatile size_t size = sizeof from;
static int pair[2];

/* Read through a volatile pointer, or the compiler assumes that memcpy leaves
 * it alone. */
#define ERRNO (*(volatile int *)&errno)

static void *exercise(void *unused)
{
	pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	char byte;

	for (int i = 0; i < 3000; i++) {
		CHECK(recv(pair[1], &byte, 1, MSG_DONTWAIT) == -1 &&
		      ERRNO == EAGAIN);
		ERRNO = EDOM;
		CHECK(pthread_mutex_lock(&lock) == 0 && ERRNO == EDOM);
		if (i % 100 == 0) {
			memcpy(to, from, size);
			CHECK(to[size - 1] == from[size - 1] && ERRNO == EDOM);
		}
		CHECK(pthread_mutex_unlock(&lock) == 0 && ERRNO == EDOM);
		CHECK(send(pair[0], "e", 1, 0) == 1 && ERRNO == EDOM);
		CHECK(recv(pair[1], &byte, 1, 0) == 1 && ERRNO == EDOM);
		CHECK(send(-1, "e", 1, 0) == -1 && ERRNO == EBADF);
	}
	return unused;
}

int main(void)
{
	pthread_t thread;

	CHECK(ERRNO == 0);
	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0 && ERRNO == 0);
	exercise(NULL);
	CHECK(pthread_create(&thread, NULL, exercise, NULL) == 0 &&
	      pthread_join(thread, NULL) == 0);
	puts("errno was always right");
	return 0;
}
