/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/trace/block_stream.h"

#include <inttypes.h>

struct eeg_open_block {
	struct eeg_block_decoder decoder;
	uint8_t raw[];
};

struct eeg_block_file eeg_block_file_of(struct eeg_trace *trace,
					struct eeg_unpacker *unpacker)
{
	return (struct eeg_block_file){
		trace,	   trace->path ? trace->path : "temporary file",
		trace->fd, eeg_block_context_of(trace),
		unpacker,  NULL
	};
}

static void note_damage(struct eeg_block_stream *stream)
{
	char *note =
		eeg_format("%s: byte %" PRIu64 ": damaged block; %" PRIu32
			   " events are missing",
			   stream->file->path,
			   stream->blocks.items[stream->next_block - 1].offset,
			   stream->events_left);

	if (stream->file->held_notes) {
		eeg_list_add(stream->file->held_notes, note);
	} else {
		eeg_add_note(stream->file->notes_to, "%s", note);
		free(note);
	}
	stream->events_left = 0;
}

static bool open_next_block(struct eeg_block_stream *stream)
{
	const struct eeg_block *block;

	free(stream->open);
	stream->open = NULL;
	if (stream->next_block == stream->blocks.count)
		return false;
	block = &stream->blocks.items[stream->next_block++];
	stream->open = eeg_resize(
		NULL, sizeof(*stream->open) + block->section.raw_size, 1);
	stream->events_left = block->section.count;
	stream->next_index = block->section.first;
	if (eeg_section_read(stream->file->unpacker, stream->file->fd, block,
			     stream->open->raw))
		eeg_block_open(&stream->open->decoder, &block->section,
			       stream->open->raw);
	else
		note_damage(stream);
	return true;
}

bool eeg_block_stream_next(struct eeg_block_stream *stream,
			   struct eeg_event *event)
{
	for (;;) {
		while (!stream->events_left)
			if (!open_next_block(stream))
				return false;
		if (eeg_block_decode(&stream->open->decoder,
				     &stream->file->context, event))
			break;
		note_damage(stream);
	}
	stream->events_left--;
	stream->next_index++;
	return true;
}

void eeg_block_stream_free(struct eeg_block_stream *stream)
{
	free(stream->open);
	eeg_list_free(&stream->blocks);
}
