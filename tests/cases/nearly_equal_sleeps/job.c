/* SPDX-License-Identifier: Apache-2.0 */
/* A worker sleeps for 800 ms, computes for 200 ms, and posts. The main thread
 * sleeps for 850 ms, and then waits for it. */
#include <pthread.h>
#include <semaphore.h>
#include <time.h>
#include <unistd.h>

static sem_t done;

static double seconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static void fetch(void)
{
	usleep(FIXED ? 1000 : 800000);
}

static void parse(void)
{
	double end = seconds() + 0.2;
	while (seconds() < end) {
	}
}

static void *worker(void *unused)
{
	fetch();
	parse();
	sem_post(&done);
	return unused;
}

static void main_prepares(void)
{
	usleep(850000);
}

int main(void)
{
	pthread_t thread;
	sem_init(&done, 0, 0);
	pthread_create(&thread, NULL, worker, NULL);
	main_prepares();
	sem_wait(&done);
}
