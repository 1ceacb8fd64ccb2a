/* SPDX-License-Identifier: Apache-2.0 */
/*
 * costs copies|one|two COUNT: the ns of a 16-byte memcpy, or of a mutex call in
 * one or two threads. costs pauses COUNT: every lap of 3 us or more, in ns.
 * costs starts COUNT: the CPU ns of starting and joining a thread.
 * costs memory THREADS: resident KiB after each of five rounds of calls.
 */
// build: -O2 -fomit-frame-pointer
#include "tests/programs/helpers.h"

#define PAUSE_NS 3000
#define PAUSES_MAX 100000
#define ROUNDS 5
#define THREADS_MAX 256

static long count;
static pthread_barrier_t barrier;

static long clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void lock_and_unlock(long pairs)
{
	pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

	while (pairs--) {
		pthread_mutex_lock(&lock);
		pthread_mutex_unlock(&lock);
	}
}

static void *time_locks(void *ns)
{
	long began;

	pthread_barrier_wait(&barrier);
	began = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	lock_and_unlock(count / 2);
	*(long *)ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - began;
	return NULL;
}

static void *work_in_rounds(void *unused)
{
	for (int round = 0; round < ROUNDS; round++) {
		lock_and_unlock(8000000 / count / ROUNDS);
		pthread_barrier_wait(&barrier);
		pthread_barrier_wait(&barrier);
	}
	return unused;
}

static void show_memory(void)
{
	char text[128] = "";
	FILE *file = fopen("/proc/self/statm", "r");

	CHECK(file && fgets(text, sizeof(text), file) && !fclose(file));
	printf("%ld\n", strtol(strchr(text, ' '), NULL, 10) *
				sysconf(_SC_PAGESIZE) / 1024);
}

static double run_threads(long threads, void *(*routine)(void *))
{
	static pthread_t handles[THREADS_MAX];
	static long ns[THREADS_MAX];
	bool in_rounds = routine == work_in_rounds;
	long total = 0;

	CHECK(threads <= THREADS_MAX &&
	      !pthread_barrier_init(&barrier, NULL, threads + in_rounds));
	for (long i = 0; i < threads; i++)
		CHECK(!pthread_create(&handles[i], NULL, routine, &ns[i]));
	for (int round = 0; in_rounds && round < ROUNDS; round++) {
		pthread_barrier_wait(&barrier);
		show_memory();
		pthread_barrier_wait(&barrier);
	}
	for (long i = 0; i < threads; i++) {
		CHECK(!pthread_join(handles[i], NULL));
		total += ns[i];
	}
	return (double)total / (double)(threads * count);
}

static double time_copies(void)
{
	static char from[16], to[16];
	long began = clock_ns(CLOCK_MONOTONIC);

	for (long i = 0; i < count; i++)
		memcpy(to, from, sizeof(to));
	return (double)(clock_ns(CLOCK_MONOTONIC) - began) / (double)count;
}

static void show_pauses(void)
{
	static long pauses[PAUSES_MAX];
	long found = 0, last = clock_ns(CLOCK_MONOTONIC);

	for (long i = 0; i < count / 2 && found < PAUSES_MAX; i++) {
		long now;

		lock_and_unlock(1);
		now = clock_ns(CLOCK_MONOTONIC);
		pauses[found] = now - last;
		found += now - last >= PAUSE_NS;
		last = now;
	}
	while (found)
		printf("%ld\n", pauses[--found]);
}

static void *nothing(void *unused)
{
	return unused;
}

static double time_starts(void)
{
	long began = clock_ns(CLOCK_PROCESS_CPUTIME_ID);

	for (long i = 0; i < count; i++)
		run_in_thread(nothing, NULL);
	return (double)(clock_ns(CLOCK_PROCESS_CPUTIME_ID) - began) /
	       (double)count;
}

int main(int argc, char **argv)
{
	CHECK(argc == 3);
	count = number_in(argv[2]);
	if (!strcmp(argv[1], "copies"))
		printf("%f\n", time_copies());
	else if (!strcmp(argv[1], "starts"))
		printf("%f\n", time_starts());
	else if (!strcmp(argv[1], "pauses"))
		show_pauses();
	else if (!strcmp(argv[1], "memory"))
		run_threads(count, work_in_rounds);
	else
		printf("%f\n", run_threads(!strcmp(argv[1], "two") ? 2 : 1,
					   time_locks));
	return 0;
}
