/* SPDX-License-Identifier: Apache-2.0 */
/* Events are decoded a batch ahead of the caller, on another thread. */
#include "tools/trace/event_stream.h"

#include "tools/base/heap.h"
#include "tools/base/parallel.h"
#include "tools/trace/attributes.h"
#include "tools/trace/block_stream.h"
#include "tools/trace/timeline.h"

#define BATCH_EVENTS 8192
#define BATCH_DETAILS (1 << 20)

struct slot {
	struct eeg_event event;
	size_t details_at;
	eeg_ref host;
	uint64_t next_id; /* of its host's; UINT64_MAX if there is none */
};

/* An empty one is the end. */
struct batch {
	EEG_LIST(struct slot) slots;
	eeg_bytes details;
};

struct host_stream {
	struct eeg_block_stream blocks;
	struct eeg_timeline *timeline;
	struct eeg_event event;
	uint64_t first_id;
};

struct decoder {
	size_t host_count;
	int64_t origin_ns;
	struct eeg_block_file file;
	struct eeg_unpacker unpacker;
	struct eeg_timeline *timelines;
	struct host_stream *hosts;
	eeg_heap heap;
	eeg_texts notes;
	struct batch next;
};

struct eeg_event_stream {
	struct eeg_trace *trace;
	const struct eeg_selection *selection;
	struct decoder *decoder;
	struct eeg_background decoding;
	struct batch present;
	size_t given;
	uint64_t *ahead_ids; /* by host: the lowest that is yet to be given */
};

static bool advance(const struct decoder *decoder, struct host_stream *host)
{
	struct eeg_event *event = &host->event;
	int64_t start;

	event->id = UINT64_MAX;
	if (!eeg_block_stream_next(&host->blocks, event))
		return false;
	start = eeg_aligned_ns(host->timeline, event->start_ns);
	event->id = host->first_id + host->blocks.next_index - 1;
	event->ts = start - decoder->origin_ns;
	event->dur =
		event->duration_ns ?
			eeg_aligned_ns(host->timeline,
				       event->start_ns + event->duration_ns) -
				start :
			0;
	event->matched_bytes = 0;
	event->nested = false;
	return true;
}

static void *fill(void *context)
{
	struct decoder *decoder = context;
	struct batch batch = decoder->next;
	eeg_heap *heap = &decoder->heap;

	batch.slots.count = batch.details.count = 0;
	while (heap->count && batch.slots.count < BATCH_EVENTS &&
	       batch.details.count < BATCH_DETAILS) {
		struct host_stream *top = heap->items->owner;
		struct slot *slot;

		eeg_list_reserve(&batch.slots, 1);
		slot = &batch.slots.items[batch.slots.count++];
		slot->event = top->event;
		slot->details_at = batch.details.count;
		slot->host = (eeg_ref)(top - decoder->hosts);
		if (top->event.details_size)
			eeg_append_bytes(&batch.details, top->event.details,
					 top->event.details_size);
		if (advance(decoder, top)) {
			heap->items->key = top->event.ts;
			eeg_heap_settle(heap);
		} else {
			eeg_heap_pop(heap);
		}
		slot->next_id = top->event.id;
	}
	decoder->next = batch;
	return NULL;
}

/* A thread of its own gets an arena of its own from malloc(). Else the decoder
 * would share cache lines with the caller, and two threads be slower than one.
 */
static void *open_decoder(void *context)
{
	struct eeg_event_stream *stream = context;
	const struct eeg_selection *selection = stream->selection;
	struct eeg_trace *trace = stream->trace;
	struct decoder *decoder = stream->decoder =
		eeg_alloc(1, sizeof(*decoder));

	decoder->host_count = trace->hosts.count;
	decoder->origin_ns = eeg_overview(trace)->origin_ns;
	decoder->file = eeg_block_file_of(trace, &decoder->unpacker);
	decoder->timelines = eeg_timelines_of(trace);
	decoder->hosts = eeg_alloc(trace->hosts.count, sizeof(*decoder->hosts));
	decoder->file.held_notes = &decoder->notes;
	eeg_for_each(block, &trace->blocks) {
		const struct eeg_section *section = &block->section;
		struct eeg_timeline *timeline =
			&decoder->timelines[section->host];
		int64_t first = eeg_aligned_ns(timeline, section->first_ns);
		int64_t last = eeg_aligned_ns(timeline, section->last_ns);

		if (eeg_selects_time(selection, first - decoder->origin_ns,
				     last - first))
			eeg_list_add(
				&decoder->hosts[section->host].blocks.blocks,
				*block);
	}
	for (eeg_ref row = 1; row < trace->hosts.count; row++) {
		struct host_stream *host = &decoder->hosts[row];

		host->blocks.file = &decoder->file;
		host->timeline = &decoder->timelines[row];
		host->first_id = trace->hosts.rows[row].first_event_id;
		if (advance(decoder, host))
			eeg_heap_push(&decoder->heap,
				      (struct eeg_heap_item){ host->event.ts,
							      host->first_id,
							      host });
		stream->ahead_ids[row] = host->event.id;
	}
	return fill(decoder);
}

struct eeg_event_stream *
eeg_event_stream_new(struct eeg_trace *trace,
		     const struct eeg_selection *selection)
{
	struct eeg_event_stream *stream = eeg_alloc(1, sizeof(*stream));

	stream->trace = trace;
	stream->selection = selection;
	stream->ahead_ids = eeg_alloc(trace->hosts.count, sizeof(uint64_t));
	*stream->ahead_ids = UINT64_MAX;
	eeg_background_start(&stream->decoding, open_decoder, stream);
	eeg_background_wait(&stream->decoding);
	return stream;
}

static void finish_decoding(struct eeg_event_stream *stream)
{
	eeg_background_wait(&stream->decoding);
	eeg_for_each(note, &stream->decoder->notes) {
		eeg_add_note(stream->trace, "%s", *note);
		free(*note);
	}
	stream->decoder->notes.count = 0;
}

static bool take_batch(struct eeg_event_stream *stream)
{
	struct batch spent = stream->present;

	finish_decoding(stream);
	stream->present = stream->decoder->next;
	stream->decoder->next = spent;
	stream->decoder->next.slots.count = stream->given = 0;
	if (stream->decoder->heap.count)
		eeg_background_start(&stream->decoding, fill, stream->decoder);
	return stream->present.slots.count;
}

struct eeg_event *eeg_event_stream_next(struct eeg_event_stream *stream)
{
	struct slot *slot;

	if (stream->given == stream->present.slots.count && !take_batch(stream))
		return NULL;
	slot = &stream->present.slots.items[stream->given++];
	__builtin_prefetch(slot + 4);
	__builtin_prefetch((char *)(slot + 4) + 64);
	__builtin_prefetch((char *)(slot + 4) + 128);
	stream->ahead_ids[slot->host] = slot->next_id;
	if (slot->event.details_size)
		slot->event.details =
			stream->present.details.items + slot->details_at;
	return &slot->event;
}

bool eeg_event_is_ahead(const struct eeg_event_stream *stream, eeg_ref host,
			uint64_t id)
{
	return id >= stream->ahead_ids[host];
}

void eeg_event_stream_free(struct eeg_event_stream *stream)
{
	struct decoder *decoder = stream->decoder;

	finish_decoding(stream);
	eeg_list_free(&decoder->notes);
	eeg_list_free(&stream->present.slots);
	eeg_list_free(&stream->present.details);
	eeg_list_free(&decoder->next.slots);
	eeg_list_free(&decoder->next.details);
	free(stream->ahead_ids);
	for (size_t row = 0; row < decoder->host_count; row++)
		eeg_block_stream_free(&decoder->hosts[row].blocks);
	eeg_unpacker_free(&decoder->unpacker);
	eeg_list_free(&decoder->heap);
	free(decoder->file.context.kinds);
	free(decoder->hosts);
	free(decoder->timelines);
	free(decoder);
	free(stream);
}
