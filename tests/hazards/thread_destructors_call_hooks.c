/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A key destructor locks, copies and sends in every round of thread exit. An
 * interposer that frees its per-thread state in an earlier destructor then
 * uses it after it is gone.
 */
#include <malloc.h>

#include "tests/programs/helpers.h"

static pthread_key_t key;
static __thread int rounds;
static int total;

static void destroy(void *value)
{
	work();
	total++;
	if (++rounds < PTHREAD_DESTRUCTOR_ITERATIONS)
		CHECK(pthread_setspecific(key, value) == 0);
}

static void *body(void *early)
{
	if (early)
		work();
	CHECK(pthread_setspecific(key, &key) == 0);
	return NULL;
}

int main(void)
{
	mallopt(M_PERTURB, 0x5a); /* freed memory is overwritten */
	work();
	CHECK(pthread_key_create(&key, destroy) == 0);
	for (int i = 0; i < 4; i++) {
		pthread_t thread;

		CHECK(pthread_create(&thread, NULL, body,
				     i % 2 ? &key : NULL) == 0);
		CHECK(pthread_join(thread, NULL) == 0);
	}
	CHECK(total == 4 * PTHREAD_DESTRUCTOR_ITERATIONS);
	puts("every destructor round ran");
	return 0;
}
