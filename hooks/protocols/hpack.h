/* SPDX-License-Identifier: Apache-2.0 */
/*
 * HTTP/2's blocks of headers (RFC 7541), a byte at a time, keeping only the few
 * that name a request or tell how it went.
 *
 * The dynamic table counts from its newest entry, and an encoder never refers
 * to one that it has evicted. So sizes need no tracking: a ring of the newest
 * entries is enough, and one that has left the ring is an unknown header.
 */
#ifndef EEG_HOOKS_PROTOCOLS_HPACK_H
#define EEG_HOOKS_PROTOCOLS_HPACK_H

#include "hooks/protocols/dialogue.h"

/* Twice what the default table of 4 KiB can hold. */
#define EEG_HPACK_ENTRIES 256
#define EEG_HPACK_TEXT 4096

enum eeg_header {
	EEG_HEADER_OTHER,
	EEG_HEADER_METHOD,
	EEG_HEADER_PATH, /* without its secrets */
	EEG_HEADER_STATUS,
	EEG_HEADER_GRPC_STATUS,
	EEG_HEADER_CONTENT_TYPE,
	EEG_HEADER_TRACEPARENT,
	EEG_HEADERS,
};

/* Zeroed is new. */
struct eeg_hpack {
	/* Of the present block; "" for one that it lacks. */
	char values[EEG_HEADERS][EEG_OPERATION_MAX];

	uint32_t number; /* an index, or what is left of a string */
	uint32_t code;	 /* of Huffman's, so far */
	uint8_t code_bits;
	uint8_t shift;
	uint8_t phase;
	uint8_t form;
	uint8_t header;
	uint8_t length;
	bool is_coded;
	bool is_cut;
	char text[208];

	uint32_t entry_count;
	uint32_t text_count;
	struct eeg_hpack_entry {
		uint16_t start;
		uint8_t length;
		uint8_t header;
	} entries[EEG_HPACK_ENTRIES];
	char texts[EEG_HPACK_TEXT];
};

void eeg_hpack_begin(struct eeg_hpack *hpack);

/* False if the block is malformed. */
bool eeg_hpack_take(struct eeg_hpack *hpack, uint8_t byte);
bool eeg_hpack_end(const struct eeg_hpack *hpack);

#endif
