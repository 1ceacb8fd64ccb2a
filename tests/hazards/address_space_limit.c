/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A thread makes its first calls after RLIMIT_AS is reached and malloc has
 * begun to fail. An interposer that needs memory for a buffer or for its
 * unwinder crashes or aborts.
 */
#include <malloc.h>
#include <sys/resource.h>

#include "tests/programs/helpers.h"

static void *starved(void *unused)
{
	struct rlimit usual, none;
	void **blocks = NULL;

	CHECK(getrlimit(RLIMIT_AS, &usual) == 0);
	none = (struct rlimit){ 0, usual.rlim_max };
	CHECK(setrlimit(RLIMIT_AS, &none) == 0);
	for (size_t size = 65536; size >= 16; size /= 2)
		for (void **block; (block = malloc(size)); blocks = block)
			*block = blocks;
	work();
	while (blocks) {
		void **next = *blocks;
		free(blocks);
		blocks = next;
	}
	CHECK(setrlimit(RLIMIT_AS, &usual) == 0);
	return unused;
}

int main(void)
{
	pthread_t thread;

	mallopt(M_ARENA_MAX, 1); /* no large per-thread reserve to fill first */
	CHECK(pthread_create(&thread, NULL, starved, NULL) == 0 &&
	      pthread_join(thread, NULL) == 0);
	puts("worked with no memory to spare");
	return 0;
}
