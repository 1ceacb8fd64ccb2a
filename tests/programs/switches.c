/* SPDX-License-Identifier: Apache-2.0 */
/* switches: blocks, is preempted and faults, and prints what getrusage()
 * counted. */
// build: -O2 -fomit-frame-pointer
#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>

#include "tests/programs/helpers.h"

static volatile bool is_done;

static __attribute__((noipa)) int descend(int depth)
{
	int below = depth ? descend(depth - 1) : 0;

	for (volatile long i = 0; !depth && clock() < CLOCKS_PER_SEC / 3;)
		while (++i % 100000)
			continue;
	__asm__ volatile("" : "+r"(below));
	return below + 1;
}

static __attribute__((noipa)) void touch_disk(void)
{
	int fd = open("page", O_RDWR | O_CREAT, 0600);
	volatile char *page;

	CHECK(write(fd, "x", 1) == 1 && !fsync(fd) &&
	      !posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED));
	page = mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 0);
	CHECK(page != MAP_FAILED && *page == 'x');
}

static void *compete(void *unused)
{
	while (!is_done)
		continue;
	return unused;
}

/* Between two marks, so that start-up and exit do not count. */
static void *measure(void *unused)
{
	struct rusage before, after;

	CHECK(!kill(getpid(), 0) && !getrusage(RUSAGE_THREAD, &before));
	for (int i = 0; i < 200; i++)
		usleep(100);
	touch_disk();
	descend(50);
	CHECK(!getrusage(RUSAGE_THREAD, &after) && !kill(getpid(), 0));
	printf("%ld %ld %ld\n", after.ru_nvcsw - before.ru_nvcsw,
	       after.ru_nivcsw - before.ru_nivcsw,
	       after.ru_majflt - before.ru_majflt);
	is_done = true;
	return unused;
}

int main(void)
{
	pthread_t rival;
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	CHECK(!sched_setaffinity(0, sizeof(one), &one));
	CHECK(!pthread_create(&rival, NULL, compete, NULL));
	run_in_thread(measure, NULL);
	return pthread_join(rival, NULL);
}
