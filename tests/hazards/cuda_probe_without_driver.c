/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Looks for CUDA through weak symbols and falls back to the CPU when it is
 * missing or reports an error. An interposer that exports those names must not
 * crash or succeed with nothing behind them.
 */
#include "tests/programs/helpers.h"

extern int cuInit(unsigned flags) __attribute__((weak));
extern int cudaMalloc(void **pointer, size_t size) __attribute__((weak));

int main(void)
{
	void *pointer = NULL;

	work();
	CHECK(!cuInit || cuInit(0) != 0);
	CHECK(!cudaMalloc || cudaMalloc(&pointer, 64) != 0);
	CHECK(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD) == NULL);
	puts("no CUDA: using the CPU");
	return 0;
}
