/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Reading V8's objects, by the constants that it exports for debuggers. A
 * pointer to one is odd, and an even word has a small integer in its top half.
 *
 * The collector may be half-way through moving them. A moved object has no
 * type, and so is taken for nothing.
 */
#ifndef EEG_HOOKS_RUNTIMES_NODE_OBJECTS_H
#define EEG_HOOKS_RUNTIMES_NODE_OBJECTS_H

#include "preload/elf_image.h"
#include "preload/pages.h"

#define EEG_V8_NO_TYPE (-2)

extern struct eeg_v8 {
#define ROW(name, ...) int name;
#define ALSO(...)
#include "hooks/runtimes/node/layout.def"
#undef ROW
#undef ALSO
	int version;
	/* Of each bytecode, for three widths of operands; NULL if not known. */
	const uint8_t *sizes;
	size_t bytecodes;
} eeg_v8 EEG_HIDDEN;

/* Gives a reason if it cannot. */
const char *eeg_v8_read_layout(const struct eeg_elf_image *image,
			       const char *path);

EEG_INLINE uintptr_t eeg_v8_field(struct eeg_pages *pages, uintptr_t object,
				  intptr_t offset)
{
	return object & 1 ? eeg_peek_word(pages, (object & ~(uintptr_t)3) +
							 (uintptr_t)offset) :
			    0;
}

EEG_INLINE int32_t eeg_v8_integer(uintptr_t word)
{
	return (int32_t)(word >> 32);
}

int eeg_v8_type(struct eeg_pages *pages, uintptr_t object);

EEG_INLINE bool eeg_v8_is_string(struct eeg_pages *pages, uintptr_t object)
{
	return (unsigned)eeg_v8_type(pages, object) <
	       (unsigned)eeg_v8.first_other_type;
}

/* Of any kind of array. */
uint32_t eeg_v8_length(struct eeg_pages *pages, uintptr_t array);

/* 0 if there is none. */
uintptr_t eeg_v8_item(struct eeg_pages *pages, uintptr_t array, int index);

struct eeg_v8_bytes {
	const uint8_t *next;
	const uint8_t *end;
};

/* Of an array of bytes, which are all there; none if it is anything else. */
struct eeg_v8_bytes eeg_v8_bytes(struct eeg_pages *pages, uintptr_t array);

/* Its characters have yet to be tried. It is empty if it is in several parts.
 */
struct eeg_v8_string {
	uintptr_t start;
	uint32_t length;
	uint32_t width;
};

struct eeg_v8_string eeg_v8_string(struct eeg_pages *pages, uintptr_t string);

#endif
