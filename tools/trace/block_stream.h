/* SPDX-License-Identifier: Apache-2.0 */
/* One host's events, out of a list of blocks, skipping any that are damaged. */
#ifndef EEG_TOOLS_TRACE_BLOCK_STREAM_H
#define EEG_TOOLS_TRACE_BLOCK_STREAM_H

#include "tools/trace/event_block.h"
#include "tools/trace/section.h"

typedef EEG_LIST(char *) eeg_texts;

/* What the streams over one file share. */
struct eeg_block_file {
	struct eeg_trace *notes_to;
	const char *path;
	int fd;
	struct eeg_block_context context;
	struct eeg_unpacker *unpacker;
	/* If set, notes wait here, for the thread that owns the trace. */
	eeg_texts *held_notes;
};

/* The trace's own. The caller frees ->context.kinds. */
struct eeg_block_file eeg_block_file_of(struct eeg_trace *trace,
					struct eeg_unpacker *unpacker);

/* Set ->file and ->blocks, and zero the rest. */
struct eeg_block_stream {
	struct eeg_block_file *file;
	eeg_blocks blocks;
	size_t next_block;
	uint32_t events_left;
	uint64_t next_index; /* of the next event among the host's */
	struct eeg_open_block *open;
};

bool eeg_block_stream_next(struct eeg_block_stream *stream,
			   struct eeg_event *event);
void eeg_block_stream_free(struct eeg_block_stream *stream);

#endif
