/* SPDX-License-Identifier: Apache-2.0 */
/* calls probe|driver|launch COUNT: prints the ns that a call takes. */
// lib: -O2 -Wl,-soname,libcuda.so.1
// build: -O2 -fomit-frame-pointer -L. -lcalls
#include "tests/programs/helpers.h"

int cuModuleGetFunction(void **function, void *module, const char *name);
int cuLaunchKernel(void *function, unsigned x, unsigned y, unsigned z,
		   unsigned block_x, unsigned block_y, unsigned block_z,
		   unsigned shared, void *stream, void **parameters,
		   void **extra);
int cuCtxGetDevice(int *device);

#ifdef LIB

/* A driver that does nothing, so that only the tracer's time is left. */

int cuModuleGetFunction(void **function, void *module, const char *name)
{
	*function = module;
	return !name;
}

int cuLaunchKernel(void *function, unsigned x, unsigned y, unsigned z,
		   unsigned block_x, unsigned block_y, unsigned block_z,
		   unsigned shared, void *stream, void **parameters,
		   void **extra)
{
	return !function || x * y * z * block_x * block_y * block_z == 0 ||
	       shared || stream || parameters || extra;
}

int cuCtxGetDevice(int *device)
{
	return *device = 0;
}

#else

static __attribute__((noipa)) int probed(int *counter)
{
	return ++*counter % 1000 > 1000;
}

static __attribute__((noipa)) int repeat(const char *way, long count,
					 void *kernel)
{
	int failures = 0, number = 0;

	for (long i = 0; *way == 'p' && i < count; i++)
		failures += probed(&number);
	for (long i = 0; *way == 'd' && i < count; i++)
		failures += cuCtxGetDevice(&number);
	for (long i = 0; *way == 'l' && i < count; i++)
		failures += cuLaunchKernel(kernel, 4096, 1, 1, 256, 1, 1, 0,
					   NULL, NULL, NULL);
	return failures;
}

int main(int argc, char **argv)
{
	struct timespec start, end;
	void *kernel;

	CHECK(argc == 3 && !cuModuleGetFunction(&kernel, argv, "kernel"));
	clock_gettime(CLOCK_MONOTONIC, &start);
	CHECK(!repeat(argv[1], number_in(argv[2]), kernel));
	clock_gettime(CLOCK_MONOTONIC, &end);
	printf("%f\n", ((double)(end.tv_sec - start.tv_sec) * 1e9 +
			(double)(end.tv_nsec - start.tv_nsec)) /
			       (double)number_in(argv[2]));
	return 0;
}

#endif
