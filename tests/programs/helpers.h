/* SPDX-License-Identifier: Apache-2.0 */
/* What the traced test programs share. It compiles as C and as C++. */
#ifndef EEG_TESTS_PROGRAMS_HELPERS_H
#define EEG_TESTS_PROGRAMS_HELPERS_H

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CHECK(ok)                                                        \
	do {                                                             \
		if (!(ok)) {                                             \
			fprintf(stderr, "line %d: %s\n", __LINE__, #ok); \
			_exit(1);                                        \
		}                                                        \
	} while (0)

#define HELPER static __attribute__((unused, noinline))

enum {
	BIG = 1 << 20
};

HELPER void copy_big(char *to, char *from)
{
	static volatile size_t size = BIG;

	from[size - 1]++;
	memcpy(to, from, size);
	CHECK(to[size - 1] == from[size - 1]);
}

HELPER void round_trip(const int pair[2])
{
	char byte;

	CHECK(send(pair[0], "w", 1, 0) == 1);
	CHECK(recv(pair[1], &byte, 1, 0) == 1 && byte == 'w');
}

/* Async-signal-safe. The buffer holds 2 * BIG bytes. */
HELPER void safe_work(const int pair[2], char *buffer)
{
	copy_big(buffer + BIG, buffer);
	round_trip(pair);
}

HELPER struct timespec soon_on(clockid_t clock, long ns)
{
	struct timespec until;

	clock_gettime(clock, &until);
	until.tv_sec += (until.tv_nsec + ns) / 1000000000;
	until.tv_nsec = (until.tv_nsec + ns) % 1000000000;
	return until;
}

/* One lock, one large copy, one short timed wait and one socket round trip. */
HELPER void work(void)
{
	static pthread_mutex_t work_lock = PTHREAD_MUTEX_INITIALIZER;
	static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
	static char copied[2 * BIG];
	struct timespec until;
	int ends[2];

	CHECK(pthread_mutex_lock(&work_lock) == 0);
	copy_big(copied + BIG, copied);
	until = soon_on(CLOCK_REALTIME, 2000000);
	while (pthread_cond_timedwait(&never, &work_lock, &until) == 0)
		continue;
	CHECK(pthread_mutex_unlock(&work_lock) == 0);
	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	round_trip(ends);
	CHECK(close(ends[0]) == 0 && close(ends[1]) == 0);
}

/* Many cheap calls on an existing socket pair, with a large copy now and then.
 */
HELPER void chatter(const int pair[2], int rounds)
{
	static pthread_mutex_t chatter_lock = PTHREAD_MUTEX_INITIALIZER;
	static char copied[2 * BIG];

	for (int i = 0; i < rounds; i++) {
		CHECK(pthread_mutex_lock(&chatter_lock) == 0);
		if (i % 256 == 0)
			copy_big(copied + BIG, copied);
		round_trip(pair);
		CHECK(pthread_mutex_unlock(&chatter_lock) == 0);
	}
}

HELPER int wait_status(pid_t child)
{
	int status;

	CHECK(child > 0 && waitpid(child, &status, 0) == child);
	return status;
}

HELPER void run_in_thread(void *(*routine)(void *), void *argument)
{
	pthread_t thread;

	CHECK(pthread_create(&thread, NULL, routine, argument) == 0);
	CHECK(pthread_join(thread, NULL) == 0);
}

HELPER void make_temp_dir(char path[PATH_MAX])
{
	const char *parent = getenv("TMPDIR");

	snprintf(path, PATH_MAX, "%s/case-XXXXXX", parent ? parent : "/tmp");
	CHECK(mkdtemp(path) != NULL);
}

/* The library that was built from the program's own source. */
HELPER void *open_plugin(void)
{
	char exe[PATH_MAX] = "", path[PATH_MAX + 16], *slash;
	void *plugin;

	CHECK(readlink("/proc/self/exe", exe, sizeof(exe) - 1) > 0);
	slash = strrchr(exe, '/');
	*slash = 0;
	snprintf(path, sizeof(path), "%s/lib%s.so", exe, slash + 1);
	plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	CHECK(plugin != NULL);
	return plugin;
}

/* Memory for a stack, with an inaccessible region below it. */
HELPER void *guarded_stack(size_t size)
{
	char *base = (char *)mmap(NULL, BIG + size, PROT_NONE,
				  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(base != MAP_FAILED);
	CHECK(mprotect(base + BIG, size, PROT_READ | PROT_WRITE) == 0);
	return base + BIG;
}

/* Computes, with no hooked call, for that much of the thread's CPU time. */
HELPER void compute_for(long ms)
{
	struct timespec until = soon_on(CLOCK_THREAD_CPUTIME_ID, ms * 1000000),
			now;
	volatile uint64_t state = 1;

	do {
		for (int i = 0; i < 20000; i++)
			state = state * 6364136223846793005u + 1;
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	} while (now.tv_sec < until.tv_sec ||
		 (now.tv_sec == until.tv_sec && now.tv_nsec < until.tv_nsec));
}

HELPER long number_in(const char *text)
{
	return strtol(text, NULL, 10);
}

#endif
