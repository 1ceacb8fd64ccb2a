/* SPDX-License-Identifier: Apache-2.0 */
/* mutex PAIRS: prints the ns that a call on a free mutex takes, twelve frames
 * deep. */
// build: -O2 -fomit-frame-pointer
#include "tests/programs/helpers.h"

/* With main(), libc's two frames and _start, twelve. */
#define OWN_FRAMES 8

static long pairs;

static __attribute__((noipa)) void descend(int frames)
{
	pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

	if (frames > 1)
		descend(frames - 1);
	for (long i = 0; frames == 1 && i < pairs; i++) {
		pthread_mutex_lock(&lock);
		pthread_mutex_unlock(&lock);
	}
}

static void *nothing(void *unused)
{
	return unused;
}

int main(int argc, char **argv)
{
	struct timespec start, end;

	CHECK(argc == 2);
	pairs = number_in(argv[1]);
	/* glibc skips its atomics until there has been a second thread. */
	run_in_thread(nothing, NULL);
	clock_gettime(CLOCK_MONOTONIC, &start);
	descend(OWN_FRAMES);
	clock_gettime(CLOCK_MONOTONIC, &end);
	printf("%f\n", ((double)(end.tv_sec - start.tv_sec) * 1e9 +
			(double)(end.tv_nsec - start.tv_nsec)) /
			       2 / (double)pairs);
	return 0;
}
