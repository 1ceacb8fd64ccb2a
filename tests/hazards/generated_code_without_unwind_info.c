/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Calls back from generated code that has no unwind data and keeps plain data
 * in %rbp, as JIT compilers do. An interposer whose unwinder trusts %rbp reads
 * inaccessible memory.
 */
#include "tests/programs/helpers.h"

/* push %rbp; mov %rsi,%rbp; call *%rdi; pop %rbp; ret */
static const unsigned char code[] = { 0x55, 0x48, 0x89, 0xf5,
				      0xff, 0xd7, 0x5d, 0xc3 };

int main(void)
{
	char *pages = mmap(NULL, 8192, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(pages != MAP_FAILED);
	memcpy(pages, code, sizeof code);
	CHECK(mprotect(pages, 4096, PROT_READ | PROT_EXEC) == 0);
	CHECK(mprotect(pages + 4096, 4096, PROT_NONE) == 0);

	void (*call)(void (*)(void), uintptr_t) =
		(void (*)(void (*)(void), uintptr_t))pages;
	uintptr_t chain[2] = { (uintptr_t)pages + 4096, (uintptr_t)pages + 6 };
	uintptr_t values[] = { (uintptr_t)chain,
			       0,
			       0x12345678,
			       (uintptr_t)pages + 4096,
			       (uintptr_t)pages + 4092,
			       ~(uintptr_t)7 };

	for (size_t i = 0; i < sizeof values / sizeof *values; i++)
		call(work, values[i]);
	puts("six callbacks returned");
	return 0;
}
