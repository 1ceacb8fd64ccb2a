/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A stand-in for the CUDA runtime lives in an RTLD_LOCAL plugin, as in a
 * Python extension. An interposer's cudaMalloc gets the call but
 * dlsym(RTLD_NEXT) cannot find the real one.
 */
// lib:
#include "tests/programs/helpers.h"

#ifdef LIB

static char device[64];
static int allocated, freed;

int cudaMalloc(void **pointer, size_t size)
{
	work();
	allocated += size;
	*pointer = device;
	return 0;
}

int cudaFree(void *pointer)
{
	freed += pointer == device;
	return 0;
}

void plugin_run(void)
{
	void *pointer = NULL;

	CHECK(cudaMalloc(&pointer, 64) == 0 && pointer == device &&
	      allocated == 64);
	CHECK(cudaFree(pointer) == 0 && freed == 1);
}
#else

int main(void)
{
	for (int i = 0; i < 2; i++) {
		void *plugin = open_plugin();
		void (*run)(void) = dlsym(plugin, "plugin_run");
		Dl_info where;

		CHECK(run != NULL && dladdr(run, &where));
		run();
		CHECK(dlclose(plugin) == 0);
		/* If the plugin's addresses are free now, occupy them so that
		 * it moves. */
		(void)mmap(where.dli_fbase, 16384, PROT_NONE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE,
			   -1, 0);
	}
	puts("the plugin's own runtime served both loads");
	return 0;
}
#endif
