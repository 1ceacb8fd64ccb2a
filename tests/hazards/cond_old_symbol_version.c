/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Uses the GLIBC_2.2.5 condition variable functions, whose object is a single
 * pointer. An interposer that forwards them to the current versions misreads
 * the object and writes past it.
 */
#include "tests/programs/helpers.h"

__asm__(".symver pthread_cond_init, pthread_cond_init@GLIBC_2.2.5");
__asm__(".symver pthread_cond_wait, pthread_cond_wait@GLIBC_2.2.5");
__asm__(".symver pthread_cond_timedwait, pthread_cond_timedwait@GLIBC_2.2.5");
__asm__(".symver pthread_cond_signal, pthread_cond_signal@GLIBC_2.2.5");
__asm__(".symver pthread_cond_broadcast, pthread_cond_broadcast@GLIBC_2.2.5");
__asm__(".symver pthread_cond_destroy, pthread_cond_destroy@GLIBC_2.2.5");

static union {
	pthread_cond_t cond;
	unsigned char bytes[sizeof(pthread_cond_t)];
} old;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int ready;

static void *announce(void *unused)
{
	CHECK(pthread_mutex_lock(&lock) == 0);
	ready = 1;
	CHECK(pthread_cond_signal(&old.cond) == 0);
	CHECK(pthread_cond_broadcast(&old.cond) == 0);
	CHECK(pthread_mutex_unlock(&lock) == 0);
	return unused;
}

static void check_tail_untouched(void)
{
	for (size_t i = sizeof(void *); i < sizeof old.bytes; i++)
		CHECK(old.bytes[i] == 0);
}

int main(void)
{
	struct timespec past = { 1, 0 };
	pthread_t thread;

	CHECK(pthread_cond_init(&old.cond, NULL) == 0);
	CHECK(pthread_mutex_lock(&lock) == 0);
	CHECK(pthread_cond_timedwait(&old.cond, &lock, &past) == ETIMEDOUT);
	check_tail_untouched();
	CHECK(pthread_create(&thread, NULL, announce, NULL) == 0);
	while (!ready)
		CHECK(pthread_cond_wait(&old.cond, &lock) == 0);
	CHECK(pthread_mutex_unlock(&lock) == 0);
	CHECK(pthread_join(thread, NULL) == 0);
	CHECK(pthread_cond_destroy(&old.cond) == 0);
	check_tail_untouched();
	puts("old condition variable works");
	return 0;
}
