/* SPDX-License-Identifier: Apache-2.0 */
/*
 * One thread takes a mutex inside a dl_iterate_phdr callback while the mutex's
 * holder does I/O. An interposer whose unwinder calls dl_iterate_phdr from the
 * holder's hooks deadlocks the two.
 */
#include <link.h>
#include <stdatomic.h>

#include "tests/programs/helpers.h"

static pthread_mutex_t registry = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool in_callback;
static int modules;

static int note_module(struct dl_phdr_info *info, size_t size, void *unused)
{
	(void)info, (void)size, (void)unused;
	in_callback = 1;
	CHECK(pthread_mutex_lock(&registry) == 0);
	modules++;
	CHECK(pthread_mutex_unlock(&registry) == 0);
	return 0;
}

static void *list_modules(void *unused)
{
	dl_iterate_phdr(note_module, NULL);
	return unused;
}

int main(void)
{
	pthread_t thread;

	CHECK(pthread_mutex_lock(&registry) == 0);
	CHECK(pthread_create(&thread, NULL, list_modules, NULL) == 0);
	while (!in_callback)
		usleep(1000);
	work();
	CHECK(pthread_mutex_unlock(&registry) == 0);
	CHECK(pthread_join(thread, NULL) == 0 && modules > 0);
	puts("modules listed");
	return 0;
}
