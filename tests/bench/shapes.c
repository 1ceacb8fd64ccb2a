/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Usage: shapes SHAPE SHARE. Each shape is a way for threads to depend on each
 * other. slow() takes that share of its usual time.
 */
#include <semaphore.h>
#include <sys/file.h>

#include "tests/programs/helpers.h"

#define ITEMS 40

static double share;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t full, empty;
static int queued, ends[2];

HELPER void slow(int ms)
{
	if (share > 0)
		CHECK(!usleep((useconds_t)(ms * 1000 * share)));
}

HELPER void other(int ms)
{
	CHECK(!usleep(ms * 1000));
}

static void in_threads(int count, void *(*routine)(void *))
{
	pthread_t threads[8];

	for (intptr_t i = 0; i < count; i++)
		CHECK(!pthread_create(&threads[i], NULL, routine, (void *)i));
	while (count--)
		CHECK(!pthread_join(threads[count], NULL));
}

static void in_processes(int count, void *(*routine)(void *))
{
	for (intptr_t i = 0; i < count; i++) {
		if (!fork()) {
			routine((void *)i);
			exit(0);
		}
	}
	while (count--)
		CHECK(wait(NULL) > 0);
}

static void *fork_join(void *rank)
{
	other(rank ? 150 * (int)(intptr_t)rank : 100);
	if (!rank)
		slow(700);
	return NULL;
}

static void *phases(void *rank)
{
	for (intptr_t i = 0; i < 12; i++) {
		other(10 + 10 * (int)(intptr_t)rank);
		if (i % 3 == (intptr_t)rank)
			slow(50);
		pthread_barrier_wait(&barrier);
	}
	return NULL;
}

static void *convoy(void *rank)
{
	(void)rank;
	for (int i = 0; i < 10; i++) {
		other(30);
		pthread_mutex_lock(&mutex);
		slow(20);
		pthread_mutex_unlock(&mutex);
	}
	return NULL;
}

static void *semaphores(void *is_consumer)
{
	for (int i = 0; i < ITEMS; i++) {
		sem_wait(is_consumer ? &full : &empty);
		if (is_consumer)
			slow(20);
		else
			other(8);
		sem_post(is_consumer ? &empty : &full);
	}
	return NULL;
}

static void *conditions(void *is_consumer)
{
	for (int i = 0; i < ITEMS; i++) {
		if (!is_consumer)
			slow(20);
		pthread_mutex_lock(&mutex);
		while (queued == (is_consumer ? 0 : 4))
			pthread_cond_wait(&changed, &mutex);
		queued += is_consumer ? -1 : 1;
		pthread_cond_signal(&changed);
		pthread_mutex_unlock(&mutex);
		if (is_consumer)
			other(12);
	}
	return NULL;
}

static void *pipeline(void *is_consumer)
{
	char item = 0;

	for (int i = 0; i < ITEMS; i++) {
		if (is_consumer) {
			CHECK(read(ends[0], &item, 1) == 1);
			slow(20);
		} else {
			other(12);
			CHECK(write(ends[1], &item, 1) == 1);
		}
	}
	return NULL;
}

static void *requests(void *is_server)
{
	char item = 0;

	for (int i = 0; i < ITEMS; i++) {
		if (is_server) {
			CHECK(read(ends[1], &item, 1) == 1);
			slow(15);
			CHECK(write(ends[1], &item, 1) == 1);
		} else {
			CHECK(write(ends[0], &item, 1) == 1);
			other(4);
			CHECK(read(ends[0], &item, 1) == 1);
			other(3);
		}
	}
	return NULL;
}

static void *file_lock(void *is_late)
{
	FILE *file = fopen("lock", "a");

	CHECK(file);
	other(is_late ? 100 : 10);
	CHECK(!flock(fileno(file), LOCK_EX));
	if (!is_late)
		slow(600);
	CHECK(!flock(fileno(file), LOCK_UN));
	other(200);
	CHECK(!fclose(file));
	return NULL;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*start)(int, void *(*)(void *));
		int count;
		void *(*routine)(void *);
	} shapes[] = {
		{ "fork-join", in_threads, 4, fork_join },
		{ "children", in_processes, 4, fork_join },
		{ "barrier", in_threads, 3, phases },
		{ "convoy", in_threads, 4, convoy },
		{ "semaphores", in_threads, 2, semaphores },
		{ "conditions", in_threads, 2, conditions },
		{ "pipeline", in_processes, 2, pipeline },
		{ "requests", in_processes, 2, requests },
		{ "file-lock", in_processes, 2, file_lock },
	};

	CHECK(argc == 3);
	share = strtod(argv[2], NULL);
	CHECK(!pthread_barrier_init(&barrier, NULL, 3));
	CHECK(!sem_init(&full, 0, 0) && !sem_init(&empty, 0, 4));
	CHECK(strcmp(argv[1], "pipeline") ?
		      !socketpair(AF_UNIX, SOCK_STREAM, 0, ends) :
		      !pipe(ends));
	for (size_t i = 0; i < sizeof(shapes) / sizeof(*shapes); i++) {
		if (!strcmp(argv[1], shapes[i].name)) {
			shapes[i].start(shapes[i].count, shapes[i].routine);
			return 0;
		}
	}
	return 2;
}
