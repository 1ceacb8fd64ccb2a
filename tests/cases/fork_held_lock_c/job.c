/* SPDX-License-Identifier: Apache-2.0 */
/* Forks while another thread holds the log's mutex. The child's copy stays
 * locked for ever. */
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;

static void write_log(int ms)
{
	pthread_mutex_lock(&log_lock);
	usleep(ms * 1000);
	pthread_mutex_unlock(&log_lock);
}

static void *heartbeat(void *unused)
{
	pthread_setname_np(pthread_self(), "heartbeat");
	write_log(400);
	sleep(60);
	return unused;
}

static void child_task(void)
{
	write_log(1);
}

int main(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, heartbeat, NULL);
	usleep(FIXED ? 800000 : 150000);
	if (fork() == 0) {
		child_task();
		_exit(0);
	}
	wait(NULL);
}
