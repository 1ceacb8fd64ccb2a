/* SPDX-License-Identifier: Apache-2.0 */
/* The main thread is signalled at 200 ms, but another thread holds the
 * condition's mutex from 100 ms until 1.6 s. */
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static atomic_int ready;

static void rebuild_index(void)
{
	pthread_mutex_lock(&lock);
	usleep(FIXED ? 1000 : 1500000);
	pthread_mutex_unlock(&lock);
}

static void *maintain(void *unused)
{
	usleep(100000);
	rebuild_index();
	return unused;
}

static void *announce_ready(void *unused)
{
	usleep(200000);
	ready = 1;
	pthread_cond_signal(&changed);
	return unused;
}

static void wait_until_ready(void)
{
	pthread_mutex_lock(&lock);
	while (!ready)
		pthread_cond_wait(&changed, &lock);
	pthread_mutex_unlock(&lock);
}

int main(void)
{
	/* Neither thread is joined, so only the mutex leads to its holder. */
	pthread_t maintainer, announcer;
	pthread_create(&maintainer, NULL, maintain, NULL);
	pthread_create(&announcer, NULL, announce_ready, NULL);
	wait_until_ready();
}
