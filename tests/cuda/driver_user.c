/* SPDX-License-Identifier: Apache-2.0 */
/*
 * driver_user ROUTE [VERSION]: a little of everything, through the driver.
 * Built with LINKED, it calls it directly; else ROUTE is dlsym, look-up or
 * per-thread.
 */
#include <cuda.h>

#include "tests/programs/helpers.h"

#define QUOTE(name) #name

#ifdef LINKED
#define DRIVER(name) name
#else
#define DRIVER(name) ((__typeof__(&name))find(#name, QUOTE(name)))
#endif

static const char *route;
static int version = 12000;

HELPER void *find(const char *name, const char *symbol)
{
	void *driver = dlopen("libcuda.so.1", RTLD_NOW), *function = NULL;
	__typeof__(cuGetProcAddress) *look_up =
		dlsym(driver, "cuGetProcAddress_v2");
	CUresult (*old_look_up)(const char *, void **, int, cuuint64_t);

	if (!strcmp(route, "dlsym"))
		return dlsym(driver, symbol);
	CHECK(!look_up("cuGetProcAddress", (void **)&old_look_up, 11030, 0,
		       NULL));
	CHECK(!old_look_up(name, &function, version,
			   strcmp(route, "per-thread") ? 0 : 2));
	return function;
}

static __attribute__((noinline)) void
launch_and_wait(CUfunction add, CUstream first, CUstream second)
{
	CUlaunchConfig how = { 7, 8, 9, 10, 11, 12, .hStream = second };
	CUfunction enumerated;
	CUevent event;

	CHECK(!DRIVER(cuModuleEnumerateFunctions)(&enumerated, 1, NULL));
	CHECK(!DRIVER(cuEventCreate)(&event, 0));
	CHECK(!DRIVER(cuLaunchKernel)(add, 1, 2, 3, 4, 5, 6, 0, first, NULL,
				      NULL));
	CHECK(!DRIVER(cuEventRecord)(event, first));
	CHECK(!DRIVER(cuGraphLaunch)((CUgraphExec)3, first));
	CHECK(!DRIVER(cuLaunchKernelEx)(&how, enumerated, NULL, NULL));
	CHECK(!DRIVER(cuEventSynchronize)(event));
	CHECK(!DRIVER(cuStreamSynchronize)(first));
}

int main(int argc, char **argv)
{
	CUDA_MEMCPY2D back = { .srcMemoryType = CU_MEMORYTYPE_DEVICE,
			       .dstMemoryType = CU_MEMORYTYPE_HOST,
			       .WidthInBytes = 100,
			       .Height = 30 };
	CUstream first, second;
	CUdeviceptr memory;
	CUfunction add;
	Dl_info where;

	CHECK(argc >= 2);
	route = argv[1];
	version = argc > 2 ? (int)number_in(argv[2]) : 12040;
	CHECK(!DRIVER(cuInit)(0) && !DRIVER(cuMemAlloc)(&memory, 4096));
	CHECK(dladdr((void *)DRIVER(cuInit), &where));
	printf("%s in %s\n", where.dli_sname, where.dli_fname);
	CHECK(!DRIVER(cuStreamCreate)(&first, 0) &&
	      !DRIVER(cuStreamCreate)(&second, 0));
	CHECK(!DRIVER(cuModuleGetFunction)(&add, NULL, "_Z3addIfEvPT_i"));
	CHECK(!DRIVER(cuMemcpyHtoDAsync)(memory, &back, 2000, first));
	CHECK(!DRIVER(cuMemsetD32Async)(memory, 0, 250, second));
	launch_and_wait(add, first, second);
	CHECK(!DRIVER(cuMemcpy2D)(&back));
	CHECK(!DRIVER(cuLaunchKernel)(add, 1, 1, 1, 1, 1, 1, 0, NULL, NULL,
				      NULL));
	CHECK(!DRIVER(cuCtxSynchronize)());
	printf("%d\n", DRIVER(cuLaunchKernel)(NULL, 1, 1, 1, 1, 1, 1, 0, NULL,
					      NULL, NULL));
	printf("%d\n", DRIVER(cuMemFree)(memory));
	return 0;
}
