/* SPDX-License-Identifier: Apache-2.0 */
/* The shape of gloo's work queue: several workers wait on one condition, and
 * take turns. Nearly all the time is the sleep in fetch_input; no thread ever
 * waits long for a CPU. The argument is the number of lines to log in each
 * step. */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work = PTHREAD_COND_INITIALIZER;
static pthread_cond_t done = PTHREAD_COND_INITIALIZER;
static int pending;

static void *worker(void *unused)
{
	pthread_mutex_lock(&lock);
	for (;;) {
		while (!pending)
			pthread_cond_wait(&work, &lock);
		pending = 0;
		pthread_cond_signal(&done);
	}
	return unused;
}

static void fetch_input(void)
{
	usleep(100000);
}

static void write_log(int log, int lines)
{
	while (lines--)
		write(log, "line\n", 5);
}

static void hand_over(void)
{
	pthread_mutex_lock(&lock);
	pending = 1;
	pthread_cond_signal(&work);
	while (pending)
		pthread_cond_wait(&done, &lock);
	pthread_mutex_unlock(&lock);
}

int main(int argc, char **argv)
{
	int lines = argc > 1 ? atoi(argv[1]) : 0;
	int log = open("/dev/null", O_WRONLY);
	pthread_t thread;

	for (int i = 0; i < 4; i++)
		pthread_create(&thread, NULL, worker, NULL);
	for (int step = 0; step < 30; step++) {
		fetch_input();
		write_log(log, lines);
		hand_over();
	}
}
