/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Loads a plugin that needs most of the loader's spare static TLS. An
 * interposer that has already dlopened a library with initial-exec TLS leaves
 * too little, and the load fails.
 */
// lib: -ftls-model=initial-exec
#include "tests/programs/helpers.h"

#ifdef LIB

static __thread volatile char scratch[1400];

int plugin_run(void)
{
	scratch[sizeof scratch - 1] = 42;
	work();
	return scratch[sizeof scratch - 1];
}
#else

int main(void)
{
	work();
	int (*run)(void) = dlsym(open_plugin(), "plugin_run");
	CHECK(run != NULL && run() == 42);
	puts("plugin loaded");
	return 0;
}
#endif
