/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/trace/reader.h"

#include "tools/base/heap.h"
#include "tools/trace/block_stream.h"
#include "tools/trace/device_linker.h"
#include "tools/trace/linker.h"
#include "tools/trace/timeline.h"
#include "tools/trace/wake/wake_linker.h"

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
	struct eeg_wake_linker *wakes;
	struct eeg_wake_results found;
	bool has_ended;
	eeg_events *given;
	size_t next_given;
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
	event->nested = event->is_wait = false;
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
	reader->file = eeg_block_file_of(trace, &reader->unpacker);
	reader->timelines = eeg_timelines_of(trace);
	reader->streams =
		eeg_alloc(trace->hosts.count, sizeof(*reader->streams));
	reader->linker = eeg_linker_new(trace);
	reader->devices = eeg_device_linker_new(trace);
	reader->wakes = eeg_wake_linker_new(trace, reader->linker,
					    selection->to_ns, &reader->found);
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

struct eeg_reader *eeg_reader_over(struct eeg_trace *trace, eeg_events *events)
{
	static const struct eeg_selection everything;
	struct eeg_reader *reader = eeg_reader_new(trace, &everything);

	reader->given = events;
	return reader;
}

static struct eeg_event *next_of_any(struct eeg_reader *reader)
{
	eeg_heap *heap = &reader->heap;

	if (reader->given)
		return reader->next_given < reader->given->count ?
			       &reader->given->items[reader->next_given++] :
			       NULL;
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

static void pass_on_links(struct eeg_reader *reader, size_t first)
{
	for (size_t i = first; i < reader->found.links.count; i++)
		eeg_wake_linker_learn(reader->wakes,
				      &reader->found.links.items[i]);
}

static void settle(struct eeg_reader *reader, int64_t ts)
{
	size_t known = reader->found.links.count;

	if (reader->waits_for_devices) {
		reader->waits_for_devices = eeg_device_linker_settle(
			reader->devices, ts, &reader->found.links);
		pass_on_links(reader, known);
	}
	eeg_wake_linker_settle(reader->wakes, ts);
}

static void link_event(struct eeg_reader *reader, struct eeg_event *event,
		       bool wanted)
{
	size_t known;

	if (eeg_kind_calls_device(event->kind) ||
	    event->kind == EEG_KIND_DEVICE_WORK) {
		eeg_device_linker_feed(reader->devices, event, wanted,
				       &reader->found.links);
		reader->waits_for_devices = true;
	}
	eeg_wake_linker_feed(reader->wakes, event, wanted);
	if (!eeg_event_moved(event))
		return;
	known = reader->found.links.count;
	eeg_linker_feed(reader->linker, event, wanted, &reader->found.links);
	pass_on_links(reader, known);
}

const struct eeg_event *eeg_reader_next(struct eeg_reader *reader)
{
	struct eeg_event *event;

	reader->found.links.count = reader->found.waits.count =
		reader->found.holds.count = reader->found.members.count = 0;
	while ((event = next_of_any(reader))) {
		bool wanted = reader->wanted_threads[event->thread] &&
			      eeg_selects_time(reader->selection, event->ts,
					       event->dur);

		settle(reader, event->ts);
		link_event(reader, event, wanted);
		if (wanted)
			return event;
	}
	if (!reader->has_ended) {
		settle(reader, INT64_MAX);
		eeg_wake_linker_finish(reader->wakes);
	}
	reader->has_ended = true;
	return NULL;
}

const eeg_links *eeg_reader_links(const struct eeg_reader *reader)
{
	return &reader->found.links;
}

const eeg_waits *eeg_reader_waits(const struct eeg_reader *reader)
{
	return &reader->found.waits;
}

const eeg_holds *eeg_reader_holds(const struct eeg_reader *reader)
{
	return &reader->found.holds;
}

const eeg_members *eeg_reader_members(const struct eeg_reader *reader)
{
	return &reader->found.members;
}

void eeg_reader_free(struct eeg_reader *reader)
{
	for (size_t host = 0; host < reader->host_count; host++)
		eeg_block_stream_free(&reader->streams[host].blocks);
	eeg_linker_free(reader->linker);
	eeg_device_linker_free(reader->devices);
	eeg_unpacker_free(&reader->unpacker);
	eeg_wake_linker_free(reader->wakes);
	eeg_list_free(&reader->found.links);
	eeg_list_free(&reader->found.waits);
	eeg_list_free(&reader->found.holds);
	eeg_list_free(&reader->found.members);
	eeg_list_free(&reader->heap);
	free(reader->file.context.kinds);
	free(reader->wanted_threads);
	free(reader->streams);
	free(reader->timelines);
	free(reader);
}
