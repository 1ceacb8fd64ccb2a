/* SPDX-License-Identifier: Apache-2.0 */
/* A pool's worker takes the name of each task that it runs. */
#include <pthread.h>
#include <unistd.h>

static void run_task(const char *name, int ms)
{
	pthread_setname_np(pthread_self(), name);
	usleep(ms * 1000);
}

static void *worker(void *unused)
{
	run_task("login", 10);
	run_task("export-csv", 900);
	run_task("health-check", 10);
	return unused;
}

int main(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, worker, NULL);
	pthread_join(thread, NULL);
}
