/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Built as libtorch_cpu.so and as libtensorflow_framework.so.2: doubles of
 * releases that do not exist yet. With KNOWN_NAMES they export the functions of
 * today's, over other layouts.
 */
#include <stddef.h>
#include <string.h>

#define EXPORT(type, name, symbol, ...)         \
	type name(__VA_ARGS__) __asm__(symbol); \
	type name(__VA_ARGS__)

struct string {
	const char *text;
	size_t rest[3];
};

int observers, computed;

#ifdef KNOWN_NAMES
EXPORT(long, add, "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE",
       void)
{
	return ++observers;
}

EXPORT(void, take_back, "_ZN2at14removeCallbackEm", void)
{
	observers--;
}

EXPORT(void, list, "_ZN2at16getStepCallbacksENS_11RecordScopeE", void *result)
{
	memset(result, 0x11, 64);
}

EXPORT(void, describe,
       "_ZNK10tensorflow8OpKernel11TraceStringB5cxx11ERKNS_15OpKernelContextEb",
       struct string *result)
{
	*result = (struct string){ "node:Type", { strlen("node:Type") } };
}

#define NEVER_CALLED(name, symbol)       \
	EXPORT(void, name, symbol, void) \
	{                                \
		__builtin_trap();        \
	}

NEVER_CALLED(name_of_op, "_ZNK2at14RecordFunction4nameEv")
NEVER_CALLED(name_of_device, "_ZNK10tensorflow6Device4nameB5cxx11Ev")
NEVER_CALLED(input, "_ZNK10tensorflow15OpKernelContext5inputEi")
NEVER_CALLED(data, "_ZNK10tensorflow6Tensor4dataEv")
#endif

EXPORT(void, compute,
       "_ZN10tensorflow16ThreadPoolDevice7ComputeEPNS_8OpKernelEPNS_"
       "15OpKernelContextE",
       const void *device, const void *kernel, const void *context)
{
	computed += device && kernel && context;
}

int run(void);

int run(void)
{
	static const size_t object[100] = { 4, 4, 4, 4, 4, 4, 4, 4 };

	compute(object, object, object);
	compute(object, object, object);
	return computed == 2 && !observers;
}
