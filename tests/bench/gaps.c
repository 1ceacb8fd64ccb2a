/* SPDX-License-Identifier: Apache-2.0 */
/*
 * For each line of its input, until the next: takes a mutex and copies a few
 * bytes over and over, and prints the longest and the least time for that, in
 * ns.
 */
#include "tests/programs/helpers.h"

#include <poll.h>

#define ROUNDS 1000

static double now_ns(void)
{
	struct timespec now = soon_on(CLOCK_MONOTONIC, 0);

	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(void)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static volatile size_t size = 16;
	char bytes[64] = "";

	CHECK(write(1, "\n", 1) == 1);
	do {
		double longest = 0, least = 1e18, before = now_ns(), after;

		while (!poll(&(struct pollfd){ 0, POLLIN, 0 }, 1, 0)) {
			for (int i = 0; i < ROUNDS; i++) {
				pthread_mutex_lock(&lock);
				memcpy(bytes + 32, bytes, size);
				pthread_mutex_unlock(&lock);
			}
			after = now_ns();
			longest = after - before > longest ? after - before :
							     longest;
			least = after - before < least ? after - before : least;
			before = after;
		}
		dprintf(1, "%.0f %.0f\n", longest, least);
	} while (read(0, bytes, 1) == 1);
	return 0;
}
