/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/trace/reader.h"

#include "tools/base/heap.h"
#include "tools/trace/block_stream.h"
#include "tools/trace/device_linker.h"
#include "tools/trace/linker.h"
#include "tools/trace/timeline.h"

struct host_stream {
	struct eeg_block_stream blocks;
	struct eeg_timeline *timeline;
	struct eeg_event event;
	uint64_t first_id;
};

struct eeg_reader {
	const struct eeg_selection *selection;
	size_t host_count;
	int64_t origin_ns;
	struct eeg_block_file file;
	struct eeg_unpacker unpacker;
	struct eeg_timeline *timelines;
	struct host_stream *streams;
	bool *wanted_threads;
	eeg_heap heap;
	bool top_was_read;
	struct eeg_linker *linker;
	struct eeg_device_linker *devices;
	bool waits_for_devices;
	eeg_links links;
};

static bool advance(const struct eeg_reader *reader, struct host_stream *stream)
{
	struct eeg_event *event = &stream->event;
	int64_t start;

	if (!eeg_block_stream_next(&stream->blocks, event))
		return false;
	start = eeg_aligned_ns(stream->timeline, event->start_ns);
	event->id = stream->first_id + stream->blocks.next_index - 1;
	event->ts = start - reader->origin_ns;
	event->dur =
		event->duration_ns ?
			eeg_aligned_ns(stream->timeline,
				       event->start_ns + event->duration_ns) -
				start :
			0;
	event->matched_bytes = 0;
	event->nested = false;
	return true;
}

static void deal_blocks(struct eeg_reader *reader,
			const struct eeg_trace *trace)
{
	eeg_for_each(block, &trace->blocks) {
		const struct eeg_section *section = &block->section;
		struct eeg_timeline *timeline =
			&reader->timelines[section->host];
		int64_t first = eeg_aligned_ns(timeline, section->first_ns);
		int64_t last = eeg_aligned_ns(timeline, section->last_ns);

		if (eeg_selects_time(reader->selection,
				     first - reader->origin_ns, last - first))
			eeg_list_add(
				&reader->streams[section->host].blocks.blocks,
				*block);
	}
}

struct eeg_reader *eeg_reader_new(struct eeg_trace *trace,
				  const struct eeg_selection *selection)
{
	struct eeg_reader *reader = eeg_alloc(1, sizeof(*reader));

	reader->selection = selection;
	reader->host_count = trace->hosts.count;
	reader->origin_ns = eeg_overview(trace)->origin_ns;
	reader->file = (struct eeg_block_file){
		.notes_to = trace,
		.path = trace->path ? trace->path : "temporary file",
		.fd = trace->fd,
		.context = eeg_block_context_of(trace),
		.unpacker = &reader->unpacker,
	};
	reader->timelines = eeg_timelines_of(trace);
	reader->streams =
		eeg_alloc(trace->hosts.count, sizeof(*reader->streams));
	reader->linker = eeg_linker_new(trace);
	reader->devices = eeg_device_linker_new(trace);
	reader->wanted_threads = eeg_alloc(trace->threads.count, sizeof(bool));
	for (eeg_ref thread = 0; thread < trace->threads.count; thread++)
		reader->wanted_threads[thread] = eeg_selects_process(
			selection, trace, eeg_process_of(trace, thread));
	deal_blocks(reader, trace);
	for (eeg_ref host = 1; host < trace->hosts.count; host++) {
		struct host_stream *stream = &reader->streams[host];

		stream->blocks.file = &reader->file;
		stream->timeline = &reader->timelines[host];
		stream->first_id = trace->hosts.rows[host].first_event_id;
		if (advance(reader, stream))
			eeg_heap_push(&reader->heap,
				      (struct eeg_heap_item){ stream->event.ts,
							      stream->first_id,
							      stream });
	}
	return reader;
}

static struct eeg_event *next_of_any(struct eeg_reader *reader)
{
	eeg_heap *heap = &reader->heap;

	if (reader->top_was_read && heap->count) {
		struct host_stream *top = heap->items[0].owner;

		if (advance(reader, top)) {
			heap->items[0].key = top->event.ts;
			eeg_heap_settle(heap);
		} else {
			eeg_heap_pop(heap);
		}
	}
	reader->top_was_read = true;
	return heap->count ?
		       &((struct host_stream *)heap->items[0].owner)->event :
		       NULL;
}

const struct eeg_event *eeg_reader_next(struct eeg_reader *reader)
{
	struct eeg_event *event;

	reader->links.count = 0;
	while ((event = next_of_any(reader))) {
		bool wanted = reader->wanted_threads[event->thread] &&
			      eeg_selects_time(reader->selection, event->ts,
					       event->dur);

		if (eeg_event_moved(event))
			eeg_linker_feed(reader->linker, event, wanted,
					&reader->links);
		if (reader->waits_for_devices)
			reader->waits_for_devices = eeg_device_linker_settle(
				reader->devices, event->ts, &reader->links);
		if (eeg_kind_calls_device(event->kind) ||
		    event->kind == EEG_KIND_DEVICE_WORK) {
			eeg_device_linker_feed(reader->devices, event, wanted,
					       &reader->links);
			reader->waits_for_devices = true;
		}
		if (wanted)
			return event;
	}
	eeg_device_linker_settle(reader->devices, INT64_MAX, &reader->links);
	return NULL;
}

const eeg_links *eeg_reader_links(const struct eeg_reader *reader)
{
	return &reader->links;
}

void eeg_reader_free(struct eeg_reader *reader)
{
	for (size_t host = 0; host < reader->host_count; host++)
		eeg_block_stream_free(&reader->streams[host].blocks);
	eeg_linker_free(reader->linker);
	eeg_device_linker_free(reader->devices);
	eeg_unpacker_free(&reader->unpacker);
	eeg_list_free(&reader->links);
	eeg_list_free(&reader->heap);
	free(reader->file.context.kinds);
	free(reader->wanted_threads);
	free(reader->streams);
	free(reader->timelines);
	free(reader);
}
