/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Takes every free pthread key before any constructor runs. An interposer, or
 * its unwinder, that ignores its failed pthread_key_create then overwrites the
 * program's value for key 0.
 */
#include "tests/programs/helpers.h"

static pthread_key_t keys[PTHREAD_KEYS_MAX];
static int count;

static void earliest(void)
{
	while (count < PTHREAD_KEYS_MAX &&
	       pthread_key_create(&keys[count], NULL) == 0)
		count++;
}

__attribute__((used, section(".preinit_array"))) static void (*const preinit)(
	void) = earliest;

static void *body(void *unused)
{
	for (int i = 0; i < count; i++)
		CHECK(pthread_setspecific(keys[i], &keys[i]) == 0);
	work();
	for (int i = 0; i < count; i++)
		CHECK(pthread_getspecific(keys[i]) == &keys[i]);
	return unused;
}

int main(void)
{
	pthread_t thread;

	CHECK(count >= _POSIX_THREAD_KEYS_MAX);
	body(NULL);
	CHECK(pthread_create(&thread, NULL, body, NULL) == 0 &&
	      pthread_join(thread, NULL) == 0);
	puts("every key kept its value");
	return 0;
}
