/* SPDX-License-Identifier: Apache-2.0 */
/*
 * scale WHAT COUNT: many threads, connections or children. Prints its resident
 * KiB after a tenth of them and at the end.
 */
#include <netinet/in.h>

#include "tests/programs/helpers.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t all_alive;
static struct sockaddr_in address = { .sin_family = AF_INET };
static int listener;

static void print_resident(void)
{
	FILE *file = fopen("/proc/self/statm", "r");
	char pages[32];

	CHECK(file && fscanf(file, "%*s %31s", pages) == 1 && !fclose(file));
	printf("%ld\n", number_in(pages) * 4);
	fflush(stdout);
}

static void *lock_once(void *barrier)
{
	pthread_mutex_lock(&lock);
	pthread_mutex_unlock(&lock);
	if (barrier)
		pthread_barrier_wait(barrier);
	return NULL;
}

static void one_thread(void)
{
	run_in_thread(lock_once, NULL);
}

static void one_child(void)
{
	pid_t child = fork();

	if (!child) {
		lock_once(NULL);
		_exit(0);
	}
	CHECK(wait_status(child) == 0);
}

static void one_connection(void)
{
	static const struct linger reset = { 1, 0 };
	int ends[2] = { socket(AF_INET, SOCK_STREAM, 0) };

	CHECK(!connect(ends[0], (struct sockaddr *)&address, sizeof(address)));
	ends[1] = accept(listener, NULL, NULL);
	round_trip(ends);
	/* No TIME_WAIT, so that ports come round again. */
	CHECK(!setsockopt(ends[0], SOL_SOCKET, SO_LINGER, &reset,
			  sizeof(reset)));
	CHECK(!close(ends[0]) && !close(ends[1]));
}

static void listen_on_loopback(void)
{
	socklen_t size = sizeof(address);

	address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	listener = socket(AF_INET, SOCK_STREAM, 0);
	CHECK(!bind(listener, (struct sockaddr *)&address, size) &&
	      !listen(listener, 8));
	CHECK(!getsockname(listener, (struct sockaddr *)&address, &size));
}

static void live_threads(long count)
{
	pthread_t *threads = calloc((size_t)count, sizeof(*threads));

	pthread_barrier_init(&all_alive, NULL, (unsigned)count + 1);
	print_resident();
	for (long i = 0; i < count; i++)
		CHECK(!pthread_create(&threads[i], NULL, lock_once,
				      &all_alive));
	pthread_barrier_wait(&all_alive);
	print_resident();
	for (long i = 0; i < count; i++)
		CHECK(!pthread_join(threads[i], NULL));
	free(threads);
}

int main(int argc, char **argv)
{
	void (*one)(void) = one_thread;
	long count;

	CHECK(argc == 3);
	count = number_in(argv[2]);
	if (!strcmp(argv[1], "live")) {
		live_threads(count);
		return 0;
	}
	if (!strcmp(argv[1], "forks"))
		one = one_child;
	if (!strcmp(argv[1], "connections")) {
		listen_on_loopback();
		one = one_connection;
	}
	for (long i = 1; i <= count; i++) {
		one();
		if (i == count / 10 || i == count)
			print_resident();
	}
	return 0;
}
