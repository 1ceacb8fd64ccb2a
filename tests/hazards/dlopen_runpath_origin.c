/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Loads a plugin by bare name through the executable's RUNPATH, then through
 * $ORIGIN. An interposer that calls dlopen from its own frame has its own
 * RUNPATH and directory searched.
 */
// lib:
// build: -Wl,--enable-new-dtags,-rpath,$ORIGIN
#include "tests/programs/helpers.h"

#ifdef LIB

void plugin_run(void)
{
	work();
}
#else
int main(void)
{
	const char *names[] = { "libdlopen_runpath_origin.so",
				"$ORIGIN/libdlopen_runpath_origin.so" };

	for (int i = 0; i < 2; i++) {
		void *plugin = dlopen(names[i], RTLD_NOW);
		CHECK(plugin != NULL);
		void (*run)(void) = dlsym(plugin, "plugin_run");
		CHECK(run != NULL);
		run();
		CHECK(dlclose(plugin) == 0);
		CHECK(dlopen(names[i], RTLD_NOW | RTLD_NOLOAD) == NULL);
		printf("loaded and unloaded %s\n", names[i]);
	}
	return 0;
}
#endif
