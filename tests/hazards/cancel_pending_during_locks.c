/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A thread with a cancellation pending locks and copies, neither of which is a
 * cancellation point. An interposer that calls write(), open() or read() in
 * those hooks kills it there.
 */
#include "tests/programs/helpers.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char from[1 << 20], to[1 << 20];
static volatile size_t size = sizeof from;
static int rounds;

static void *update(void *unused)
{
	CHECK(pthread_cancel(pthread_self()) == 0);
	for (; rounds < 20000; rounds++) {
		CHECK(pthread_mutex_lock(&lock) == 0);
		if (rounds % 100 == 0) {
			from[size - 1]++;
			memcpy(to, from, size);
			CHECK(to[size - 1] == from[size - 1]);
		}
		CHECK(pthread_mutex_unlock(&lock) == 0);
	}
	pthread_testcancel();
	return unused;
}

int main(void)
{
	pthread_t thread;
	void *result;

	CHECK(pthread_create(&thread, NULL, update, NULL) == 0);
	CHECK(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
	CHECK(rounds == 20000);
	puts("cancelled at pthread_testcancel, not before");
	return 0;
}
