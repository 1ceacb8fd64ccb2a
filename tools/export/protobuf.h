/* SPDX-License-Identifier: Apache-2.0 */
/* Writing protocol buffers. Zeroed is empty. */
#ifndef EEG_TOOLS_EXPORT_PROTOBUF_H
#define EEG_TOOLS_EXPORT_PROTOBUF_H

#include "tools/trace/attributes.h"

struct eeg_proto {
	eeg_bytes bytes;
	size_t open[8]; /* where the length of each unfinished message goes */
	unsigned depth;
};

void eeg_proto_number(struct eeg_proto *proto, unsigned field, uint64_t value);
void eeg_proto_fixed(struct eeg_proto *proto, unsigned field, uint64_t value);
void eeg_proto_bytes(struct eeg_proto *proto, unsigned field, const void *bytes,
		     size_t size);
/* Any bytes; parsers insist on UTF-8. */
void eeg_proto_text(struct eeg_proto *proto, unsigned field, const char *text);

void eeg_proto_begin(struct eeg_proto *proto, unsigned field);
void eeg_proto_end(struct eeg_proto *proto);

/* Writes what it holds, and empties it. */
void eeg_proto_flush(struct eeg_proto *proto, FILE *out);

#endif
