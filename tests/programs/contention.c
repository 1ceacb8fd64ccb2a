/* SPDX-License-Identifier: Apache-2.0 */
/* Makes its lock sites hot, and then waits on each kind of lock through them.
 */
#include <semaphore.h>

#include "tests/programs/helpers.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t shared = PTHREAD_RWLOCK_INITIALIZER;
static sem_t counter;
static volatile pid_t waiter;

static __attribute__((noipa)) void take(long kind)
{
	CHECK(!(kind == 0 ? pthread_mutex_lock(&mutex) :
		kind == 1 ? pthread_rwlock_wrlock(&shared) :
			    sem_wait(&counter)));
}

static __attribute__((noipa)) void give(long kind)
{
	CHECK(!(kind == 0 ? pthread_mutex_unlock(&mutex) :
		kind == 1 ? pthread_rwlock_unlock(&shared) :
			    sem_post(&counter)));
}

static void warm(long kind)
{
	for (int i = 0; i < 5000; i++) {
		take(kind);
		give(kind);
	}
}

static pthread_barrier_t turn;

static void *wait_for_it(void *kind)
{
	warm((long)kind);
	pthread_barrier_wait(&turn);
	pthread_barrier_wait(&turn);
	waiter = gettid();
	take((long)kind);
	give((long)kind);
	return NULL;
}

static bool waiter_sleeps(void)
{
	char path[64], state = 0;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/self/task/%d/stat", waiter);
	file = fopen(path, "r");
	if (file && (fscanf(file, "%*s %*s %c", &state) != 1 || fclose(file)))
		return false;
	return state == 'S';
}

int main(void)
{
	sem_init(&counter, 0, 1);
	pthread_barrier_init(&turn, NULL, 2);
	for (long kind = 0; kind < 3; kind++) {
		pthread_t thread;

		waiter = 0;
		warm(kind);
		CHECK(!pthread_create(&thread, NULL, wait_for_it,
				      (void *)kind));
		pthread_barrier_wait(&turn);
		take(kind);
		pthread_barrier_wait(&turn);
		do
			usleep(1000);
		while (!waiter || !waiter_sleeps());
		usleep(20000);
		give(kind);
		CHECK(!pthread_join(thread, NULL));
	}
	return 0;
}
