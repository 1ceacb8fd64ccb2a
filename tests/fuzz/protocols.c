/* SPDX-License-Identifier: Apache-2.0 */
/* The recorder's parsers. Each call is a byte of direction and length, and then
 * its bytes. */
#include "hooks/protocols/hpack.h"

#include <stdlib.h>

#include "tests/fuzz/fuzz.h"

#define NOTES_ROOM 256

static void check(struct eeg_cursor notes)
{
	struct eeg_attribute note;

	while (notes.left) {
		if (!eeg_next_attribute(&notes, &note))
			abort();
		if (note.type == EEG_ATTRIBUTE_operation &&
		    (note.bytes.left > EEG_OPERATION_MAX ||
		     memchr(note.bytes.next, '?', note.bytes.left)))
			abort();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct eeg_dialogue *dialogue = calloc(1, sizeof(*dialogue));
	struct eeg_hpack *headers = calloc(2, sizeof(*headers));
	uint8_t *notes = malloc(NOTES_ROOM);
	bool wants_names = size % 8;

	dialogue->headers = wants_names ? headers : NULL;

	for (size_t at = 1, length; at < size; at += length + 1) {
		struct eeg_parse parse = { dialogue, bytes[at - 1] >> 7, notes,
					   .end = notes + NOTES_ROOM,
					   .wants_names = wants_names };
		uint8_t *copy;

		length = bytes[at - 1] % 128 + 1U < size - at ?
				 bytes[at - 1] % 128 + 1U :
				 size - at;
		/* Of just this size, so that the sanitizer sees a read past it.
		 */
		copy = memcpy(malloc(length), bytes + at, length);
		if (eeg_parse_begin(&parse, copy,
				    length < EEG_SNIFFED_BYTES ?
					    length :
					    EEG_SNIFFED_BYTES))
			eeg_parse_bytes(&parse,
					*copy == UINT8_MAX ? NULL : copy,
					length);
		check(eeg_cursor_over(notes, (size_t)(parse.out - notes)));
		free(copy);
	}
	free(notes);
	free(headers);
	free(dialogue);
	return 0;
}
