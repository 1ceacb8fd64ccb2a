/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Calls mlockall() with little of RLIMIT_MEMLOCK to spare, and then goes on to
 * map more, in new threads too. An interposer's address space must not count.
 */
#include <malloc.h>
#include <sys/resource.h>

#include "tests/programs/helpers.h"

static long status_kib(const char *field)
{
	FILE *file = fopen("/proc/self/status", "r");
	char line[200];
	long kib = -1;

	while (file && fgets(line, sizeof(line), file))
		if (!strncmp(line, field, strlen(field)))
			kib = number_in(line + strlen(field));
	CHECK(file && !fclose(file));
	return kib;
}

static void *talk(void *unused)
{
	int pair[2];
	char byte;

	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
	for (int i = 0; i < 100000; i++)
		CHECK(send(pair[0], "w", 1, 0) == 1 &&
		      recv(pair[1], &byte, 1, 0) == 1);
	return unused;
}

static void *map(size_t size)
{
	return mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

int main(void)
{
	struct rlimit limit = { 8 << 20, 8 << 20 };
	pthread_attr_t small;
	pthread_t thread;
	long before;
	void *large;

	mallopt(M_ARENA_MAX, 1);
	CHECK(!setrlimit(RLIMIT_MEMLOCK, &limit));
	large = map(8 << 20);
	printf("too much: %d\n", mlockall(MCL_CURRENT) ? errno : 0);
	CHECK(!munmap(large, 8 << 20) && map(2 << 20) != MAP_FAILED);
	CHECK(!mlockall(MCL_CURRENT | MCL_FUTURE));
	before = status_kib("VmLck:");
	CHECK(before > 4 << 10 && before < 7 << 10);
	CHECK(!pthread_attr_init(&small) &&
	      !pthread_attr_setstacksize(&small, 256 << 10));
	CHECK(!pthread_create(&thread, &small, talk, NULL) &&
	      !pthread_join(thread, NULL));
	CHECK(map(1 << 20) != MAP_FAILED);
	printf("%ld more quarters of a MiB\n",
	       (status_kib("VmLck:") - before) / 256);
	CHECK(!munlockall() && status_kib("VmLck:") == 0);
	return 0;
}
