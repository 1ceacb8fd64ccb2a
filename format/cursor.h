/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Bounded reads from trace bytes, which may be truncated or corrupt.
 *
 * A cursor borrows its buffer and belongs to one thread. A read past the end
 * returns 0 and sets ->failed, as does every later read, so a caller decodes
 * a whole record and checks once. Nothing here allocates or prints.
 */
#ifndef EEG_FORMAT_CURSOR_H
#define EEG_FORMAT_CURSOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct eeg_cursor {
	const uint8_t *next;
	size_t left;
	bool failed;
};

static inline struct eeg_cursor eeg_cursor_over(const void *bytes, size_t size)
{
	return (struct eeg_cursor){ .next = bytes, .left = size };
}

static inline void eeg_cursor_fail(struct eeg_cursor *cur)
{
	cur->failed = true;
	cur->left = 0;
}

/* Gathers the low seven bits of each of eight bytes. */
static inline uint64_t eeg_squeeze_varint(uint64_t bytes)
{
	bytes = (bytes & 0x007f007f007f007f) |
		(bytes & 0x7f007f007f007f00) >> 1;
	bytes = (bytes & 0x00003fff00003fff) |
		(bytes & 0x3fff00003fff0000) >> 2;
	return (bytes & 0x0fffffff) | (bytes & 0x0fffffff00000000) >> 4;
}

/* Reads unsigned LEB128. A value wider than 64 bits fails the cursor. */
static inline __attribute__((always_inline)) uint64_t
eeg_cursor_varint(struct eeg_cursor *cur)
{
	uint64_t value = 0, word, ends;

	if (__builtin_expect(cur->left && *cur->next < 0x80, 1)) {
		cur->left--;
		return *cur->next++;
	}
	/* Lengths vary too much to predict, so find the end without a loop. */
	if (__builtin_expect(cur->left >= sizeof(word), 1)) {
		__builtin_memcpy(&word, cur->next, sizeof(word));
		ends = ~word & 0x8080808080808080;
		if (__builtin_expect(ends != 0, 1)) {
			size_t size = (size_t)__builtin_ctzll(ends) / 8 + 1;

			cur->next += size;
			cur->left -= size;
			return eeg_squeeze_varint(word & (ends ^ (ends - 1)));
		}
	}
	for (unsigned shift = 0; cur->left; shift += 7) {
		uint8_t byte = *cur->next++;

		cur->left--;
		if (shift == 63 && byte > 1)
			break;
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	eeg_cursor_fail(cur);
	return 0;
}

/* Reads a length, and returns a cursor over that many bytes. */
static inline struct eeg_cursor eeg_cursor_bytes(struct eeg_cursor *cur)
{
	uint64_t size = eeg_cursor_varint(cur);
	struct eeg_cursor part = eeg_cursor_over(cur->next, size);

	if (cur->failed || size > cur->left) {
		eeg_cursor_fail(cur);
		eeg_cursor_fail(&part);
		return part;
	}
	cur->next += size;
	cur->left -= size;
	return part;
}

#endif
