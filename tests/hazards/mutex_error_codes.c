/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Relies on the results of robust, error-checking and recursive mutexes. An
 * interposer that tries pthread_mutex_trylock first and treats every failure
 * as contention locks twice or hides errors.
 */
#include "tests/programs/helpers.h"

static pthread_mutex_t robust;

static void *die_holding(void *unused)
{
	CHECK(pthread_mutex_lock(&robust) == 0);
	return unused;
}

static void abandon(void)
{
	pthread_t thread;

	CHECK(pthread_create(&thread, NULL, die_holding, NULL) == 0 &&
	      pthread_join(thread, NULL) == 0);
}

int main(void)
{
	pthread_mutex_t checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
	pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
	pthread_mutexattr_t attr;

	CHECK(pthread_mutex_unlock(&checked) == EPERM &&
	      pthread_mutex_lock(&checked) == 0);
	CHECK(pthread_mutex_lock(&checked) == EDEADLK &&
	      pthread_mutex_unlock(&checked) == 0);

	CHECK(pthread_mutex_lock(&recursive) == 0 &&
	      pthread_mutex_lock(&recursive) == 0);
	CHECK(pthread_mutex_unlock(&recursive) == 0 &&
	      pthread_mutex_unlock(&recursive) == 0);
	CHECK(pthread_mutex_unlock(&recursive) == EPERM);

	pthread_mutexattr_init(&attr);
	pthread_mutexattr_settype(&attr, PTHREAD_MUTEX_ERRORCHECK);
	pthread_mutexattr_setrobust(&attr, PTHREAD_MUTEX_ROBUST);
	CHECK(pthread_mutex_init(&robust, &attr) == 0);
	abandon();
	CHECK(pthread_mutex_lock(&robust) == EOWNERDEAD);
	CHECK(pthread_mutex_consistent(&robust) == 0 &&
	      pthread_mutex_unlock(&robust) == 0);
	abandon();
	CHECK(pthread_mutex_lock(&robust) == EOWNERDEAD &&
	      pthread_mutex_unlock(&robust) == 0);
	CHECK(pthread_mutex_lock(&robust) == ENOTRECOVERABLE);
	CHECK(pthread_mutex_lock(&robust) == ENOTRECOVERABLE);
	puts("all mutex results as specified");
	return 0;
}
