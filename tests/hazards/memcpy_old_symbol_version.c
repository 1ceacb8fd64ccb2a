/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Calls memcpy@GLIBC_2.2.5, which allows overlap, to shift a large buffer both
 * ways. An interposer that serves every version of memcpy with a plain forward
 * copy corrupts the data.
 */
#include "tests/programs/helpers.h"

void *old_memcpy(void *to, const void *from, size_t size);
__asm__(".symver old_memcpy, memcpy@GLIBC_2.2.5");

enum {
	SIZE = 1 << 20,
	SHIFT = 100
};
static unsigned char data[SIZE + SHIFT];

int main(void)
{
	for (int i = 0; i < SIZE; i++)
		data[i] = i % 251;
	CHECK(old_memcpy(data + SHIFT, data, SIZE) == data + SHIFT);
	for (int i = 0; i < SIZE; i++)
		CHECK(data[i + SHIFT] == i % 251);
	CHECK(old_memcpy(data, data + SHIFT, SIZE) == data);
	for (int i = 0; i < SIZE; i++)
		CHECK(data[i] == i % 251);
	puts("overlapping copies are intact");
	return 0;
}
