/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Allocates from several threads under jemalloc, which locks pthread mutexes
 * while it starts and runs. An interposer that allocates inside those hooks
 * re-enters the allocator and deadlocks.
 */
// preload: libjemalloc.so.2
#include "tests/programs/helpers.h"

static void *allocate(void *unused)
{
	for (size_t size = 16; size <= 4 << 20; size *= 2) {
		char *volatile block = malloc(size);
		CHECK(block != NULL);
		block[size - 1] = 7;
		block = realloc(block, size * 3);
		CHECK(block != NULL && block[size - 1] == 7);
		free(block);
	}
	work();
	return unused;
}

int main(void)
{
	pthread_t threads[4];

	CHECK(dlsym(RTLD_DEFAULT, "mallctl") != NULL);
	for (int i = 0; i < 4; i++)
		CHECK(pthread_create(&threads[i], NULL, allocate, NULL) == 0);
	for (int i = 0; i < 4; i++)
		CHECK(pthread_join(threads[i], NULL) == 0);
	puts("jemalloc served four threads");
	return 0;
}
