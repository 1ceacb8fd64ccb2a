/* SPDX-License-Identifier: Apache-2.0 */
/*
 * LEB128 encoding. The caller has made room: a value takes at most
 * EEG_VARINT_MAX bytes. format/cursor.h reads what is written here.
 */
#ifndef EEG_FORMAT_VARINT_H
#define EEG_FORMAT_VARINT_H

#include <stddef.h>
#include <stdint.h>

#define EEG_VARINT_MAX 10

/* Returns the byte after the value. */
static inline uint8_t *eeg_put_varint(uint8_t *out, uint64_t value)
{
	while (__builtin_expect(value >= 0x80, 0)) {
		*out++ = (uint8_t)(value | 0x80);
		value >>= 7;
	}
	*out++ = (uint8_t)value;
	return out;
}

/* Maps 0, -1, 1, -2... to 0, 1, 2, 3..., so that small values stay short. */
static inline uint64_t eeg_zigzag(int64_t value)
{
	return ((uint64_t)value << 1) ^ (uint64_t)(value >> 63);
}

static inline int64_t eeg_unzigzag(uint64_t value)
{
	return (int64_t)((value >> 1) ^ -(value & 1));
}

/* Writes a length and that many bytes. */
static inline uint8_t *eeg_put_bytes(uint8_t *out, const void *bytes,
				     size_t size)
{
	out = eeg_put_varint(out, size);
	if (size)
		__builtin_memcpy(out, bytes, size);
	return out + size;
}

#endif
