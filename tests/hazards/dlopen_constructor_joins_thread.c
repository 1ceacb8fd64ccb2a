/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A plugin's constructor starts a thread and waits for it while dlopen holds
 * the loader lock. An interposer that calls dlsym, dladdr or dlopen inside a
 * hook deadlocks on that lock.
 */
// lib: -Wl,-z,now
#include "tests/programs/helpers.h"

#ifdef LIB

int plugin_ready;

static void *warm_up(void *unused)
{
	work();
	plugin_ready = 1;
	return unused;
}

__attribute__((constructor)) static void start(void)
{
	pthread_t thread;

	CHECK(pthread_create(&thread, NULL, warm_up, NULL) == 0);
	CHECK(pthread_join(thread, NULL) == 0);
}
#else

int main(void)
{
	int *ready = dlsym(open_plugin(), "plugin_ready");

	CHECK(ready != NULL && *ready == 1);
	puts("plugin warmed up");
	return 0;
}
#endif
