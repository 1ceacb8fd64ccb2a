/* SPDX-License-Identifier: Apache-2.0 */
/* C11's calls give their own results, and stdio its own errors, while threads
 * fight over a stream and over malloc's lock. */
#include <malloc.h>
#include <threads.h>

#include "tests/programs/helpers.h"

static mtx_t mutex;
static cnd_t cond;
static int finished;
static FILE *sink;

static void once(void)
{
	puts("once");
}

static int chat(void *result)
{
	static once_flag flag = ONCE_FLAG_INIT;

	call_once(&flag, once);
	errno = 77;
	for (int i = 0; i < 50000; i++) {
		void *volatile memory = malloc(5000);

		free(memory);
		CHECK(fputs("line\n", sink) > 0 && errno == 77);
	}
	CHECK(mtx_lock(&mutex) == thrd_success);
	finished++;
	CHECK(cnd_broadcast(&cond) == thrd_success &&
	      mtx_unlock(&mutex) == thrd_success);
	if (result)
		thrd_exit(-5);
	return -3;
}

int main(void)
{
	struct timespec past = { 1, 0 };
	FILE *full = fopen("/dev/full", "w");
	thrd_t threads[2];
	int result;

	sink = tmpfile();
	CHECK(sink && fputs("first\n", sink) > 0 && mallopt(M_ARENA_MAX, 1));
	CHECK(mtx_init(&mutex, mtx_timed) == thrd_success &&
	      cnd_init(&cond) == thrd_success);
	CHECK(mtx_lock(&mutex) == thrd_success);
	printf("%d %d %d %d\n", mtx_trylock(&mutex),
	       mtx_timedlock(&mutex, &past),
	       cnd_timedwait(&cond, &mutex, &past),
	       thrd_sleep(&(struct timespec){ 0, -1 }, NULL));
	for (int i = 0; i < 2; i++)
		CHECK(thrd_create(&threads[i], chat, i ? &result : NULL) ==
		      thrd_success);
	while (finished < 2)
		CHECK(cnd_wait(&cond, &mutex) == thrd_success);
	for (int i = 0; i < 2; i++) {
		CHECK(thrd_join(threads[i], &result) == thrd_success);
		printf("result %d\n", result);
	}
	printf("%ld bytes\n", ftell(sink));
	CHECK(full && fputs("x", full) > 0 && fflush(full) == EOF &&
	      errno == ENOSPC && ferror(full));
	work();
}
