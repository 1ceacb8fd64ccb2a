/* SPDX-License-Identifier: Apache-2.0 */
/*
 * loop THREADS ROUNDS [COUNTER_FILE]: each thread takes its own lock, and
 * counts the rounds that it has finished where a kill cannot lose them. With a
 * counter file, one more thread blocks for ever and 0 rounds means no end.
 */
#include <fcntl.h>

#include "tests/programs/helpers.h"

static volatile uint64_t own_counts[64];
static volatile uint64_t *counts = own_counts;
static long rounds;

static void *spin(void *index)
{
	pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

	for (long i = 0; !rounds || i < rounds; i++) {
		pthread_mutex_lock(&lock);
		pthread_mutex_unlock(&lock);
		counts[(long)index]++;
		if (!rounds && i % 64 == 0)
			usleep(1);
	}
	return NULL;
}

static void *block_for_ever(void *unused)
{
	counts[63] = (uint64_t)gettid();
	pause();
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t threads[32];
	long count;

	CHECK(argc >= 3);
	count = number_in(argv[1]);
	rounds = number_in(argv[2]);
	if (argc > 3) {
		counts = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED,
			      open(argv[3], O_RDWR), 0);
		CHECK(counts != MAP_FAILED &&
		      !pthread_create(threads, NULL, block_for_ever, NULL));
	}
	for (long i = 0; i < count; i++)
		CHECK(!pthread_create(&threads[i], NULL, spin, (void *)i));
	for (long i = 0; i < count; i++)
		CHECK(!pthread_join(threads[i], NULL));
	puts("done");
	return 0;
}
