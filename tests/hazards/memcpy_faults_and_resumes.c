/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Tracks dirty pages by write-protecting them: memcpy faults, and the handler
 * reports the page and unprotects it. An interposer that blocks signals or
 * holds a lock over the copy kills or hangs it.
 */
#include "tests/programs/helpers.h"

enum {
	PAGE = 4096,
	PAGES = 256
};
static char source[PAGES * PAGE], *region;
static volatile size_t size = sizeof source;
static volatile sig_atomic_t dirty;
static int pair[2];

static void mark_dirty(int number, siginfo_t *info, void *context)
{
	size_t page = ((char *)info->si_addr - region) / PAGE;
	char byte;

	(void)number, (void)context;
	CHECK(page < PAGES);
	CHECK(send(pair[0], "d", 1, 0) == 1 && recv(pair[1], &byte, 1, 0) == 1);
	CHECK(mprotect(region + page * PAGE, PAGE, PROT_READ | PROT_WRITE) ==
	      0);
	dirty++;
}

int main(void)
{
	struct sigaction action = { .sa_sigaction = mark_dirty,
				    .sa_flags = SA_SIGINFO };

	region =
		mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(region != MAP_FAILED &&
	      socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
	CHECK(sigaction(SIGSEGV, &action, NULL) == 0);
	memset(source, 7, size);
	memcpy(region, source, size);
	CHECK(memcmp(region, source, size) == 0 && dirty == PAGES);
	puts("256 pages marked dirty");
	return 0;
}
