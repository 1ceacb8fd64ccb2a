/* SPDX-License-Identifier: Apache-2.0 */
#include "format/checksum.h"

/* Compiled in, because the recorder links nothing but libc. */
#define XXH_INLINE_ALL
#define XXH_NO_STDLIB
/* Or each word is read with memcpy(), which the recorder does not inline. */
#define XXH_FORCE_MEMORY_ACCESS 1
#include <xxhash.h>

uint64_t eeg_checksum_more(uint64_t earlier, const void *bytes, size_t size)
{
	return bytes ? XXH64(bytes, size, earlier) : XXH64("", 0, earlier);
}

uint64_t eeg_checksum(const void *bytes, size_t size)
{
	return eeg_checksum_more(0, bytes, size);
}
