/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The main thread calls pthread_exit and the process ends when the last worker
 * does. An interposer's background thread keeps it alive for ever.
 */
#include "tests/programs/helpers.h"

static pthread_t main_thread;

static void *finish(void *unused)
{
	CHECK(pthread_join(main_thread, NULL) == 0);
	work();
	puts("last worker done");
	return unused;
}

int main(void)
{
	pthread_t thread;

	work();
	main_thread = pthread_self();
	CHECK(pthread_create(&thread, NULL, finish, NULL) == 0);
	pthread_exit(NULL);
}
