/* SPDX-License-Identifier: Apache-2.0 */
/* The second pass over a process file: one writer's calls, as events. */
#include <inttypes.h>

#include "format/checksum.h"
#include "tools/base/files.h"
#include "tools/import/event_maker.h"

struct stream {
	struct eeg_source source;
	struct eeg_process_input *input;
	const struct eeg_scanned_block *block; /* the next one */
	const struct eeg_scanned_block *end;
	const struct eeg_record *in_flight; /* follows the block in ->bytes */
	uint8_t *bytes;
	struct eeg_record_decoder decoder;
	struct eeg_event_maker maker;
	/* By its call's offset, an index into ->near_returns, plus one. */
	struct eeg_map near_indexes;
	EEG_LIST(struct eeg_outcome)
	near_returns; /* their ticks are their ends */
	bool near_returns_read;
};

static struct eeg_process *process_of(const struct stream *stream)
{
	return &stream->input->trace->processes.rows[stream->input->process];
}

bool eeg_read_scanned_block(struct eeg_process_input *input,
			    const struct eeg_scanned_block *block,
			    uint8_t **bytes)
{
	*bytes = eeg_resize(*bytes, block->size, 1);
	return eeg_read_at(eeg_input_fd(&input->file), *bytes, block->size,
			   block->offset + sizeof(struct eeg_block_header)) ==
		       block->size &&
	       eeg_checksum(*bytes, block->size) == block->checksum;
}

static void open_block(struct stream *stream)
{
	const struct eeg_scanned_block *block = stream->block++;
	struct eeg_process_input *input = stream->input;
	struct eeg_process *process = process_of(stream);
	uint64_t overwritten = 0;
	int64_t until_ns;

	stream->near_returns_read = false;
	stream->decoder =
		(struct eeg_record_decoder){ .ticks = block->base_ticks };
	if (eeg_read_scanned_block(input, block, &stream->bytes)) {
		stream->decoder.cur =
			eeg_cursor_over(stream->bytes, block->size);
		if (block->in_flight)
			stream->in_flight =
				&input->in_flight.items[block->in_flight - 1];
		return;
	}
	eeg_read_at(eeg_input_fd(&input->file), &overwritten,
		    sizeof(overwritten),
		    offsetof(struct eeg_process_header, overwritten_calls));
	if (!overwritten) {
		eeg_add_note(input->trace,
			     "%s: byte %" PRIu64
			     ": changed while it was read; %" PRIu32
			     " events are missing",
			     input->file.name, block->offset, block->calls);
		return;
	}
	/* The flight recorder is still running, and has overtaken us. */
	until_ns = stream->block == stream->end ?
			   process->end_ns :
			   eeg_ticks_moment(&input->scale,
					    stream->block->base_ticks);
	process->complete_from_ns =
		EEG_MAX(process->complete_from_ns, until_ns);
	process->overwritten_calls += block->calls;
}

static void read_near_returns(struct stream *stream)
{
	struct eeg_record_decoder ahead = stream->decoder;
	const uint8_t *start = ahead.cur.next;
	struct eeg_record record;

	eeg_map_free(&stream->near_indexes);
	stream->near_returns.count = 0;
	stream->near_returns_read = true;
	for (; eeg_decode_record(&ahead, &record); start = ahead.cur.next) {
		uint64_t offset = (uint64_t)(start - stream->bytes);

		if (record.type != EEG_RECORD_NEAR_RETURN)
			continue;
		offset -= eeg_cursor_varint(&record.fields);
		eeg_decode_outcome(&record.fields, &record.outcome);
		if (record.fields.failed)
			continue;
		record.outcome.ticks += ahead.ticks;
		eeg_list_add(&stream->near_returns, record.outcome);
		eeg_map_put(&stream->near_indexes, offset,
			    stream->near_returns.count);
	}
}

/* Completes a record that other records parted from its second half. */
static void find_return(struct stream *stream, struct eeg_record *record,
			const uint8_t *start)
{
	struct eeg_process_input *input = stream->input;
	uint64_t index = 0;

	if (start && !stream->near_returns_read)
		read_near_returns(stream);
	if (start)
		index = eeg_map_get(&stream->near_indexes,
				    (uint64_t)(start - stream->bytes));
	if (index) {
		record->outcome = stream->near_returns.items[index - 1];
		record->outcome.ticks -= record->start_ticks;
		return;
	}
	index = eeg_map_get(&input->returns_by_call,
			    eeg_call_key(record->site, record->start_ticks));
	if (index)
		record->outcome = input->returns.items[index - 1];
}

static bool is_dropped(const struct stream *stream,
		       const struct eeg_event *event)
{
	/* The library has its own mark for a thread's end. */
	if (event->kind == EEG_KIND_LIFE)
		return stream->input->is_joined &&
		       !(process_of(stream)->remarks &
			 (EEG_REMARK_ATTACHED | EEG_REMARK_KERNEL_ONLY));
	/* Page faults are of that kind too, but stand for no CPU time. */
	return stream->input->drops_samples && event->kind == EEG_KIND_SAMPLE &&
	       event->subject;
}

/* An attached library learns only at its next anchor that it has been let go.
 */
static bool outlasts_attachment(const struct stream *stream,
				const struct eeg_record *record)
{
	return stream->input->detached_ticks &&
	       record->start_ticks + record->outcome.ticks >
		       stream->input->detached_ticks;
}

/* It was still in flight then, unless it began later or is no call. */
static bool make_last_event(struct stream *stream, struct eeg_record *record)
{
	uint64_t site = eeg_known_site(stream->input, record->site);
	enum eeg_kind kind = site & ((1 << EEG_KIND_BITS) - 1);

	if (record->start_ticks > stream->input->detached_ticks ||
	    kind == EEG_KIND_SCHEDULE)
		return false;
	record->outcome = (struct eeg_outcome){ 0 };
	eeg_make_event(&stream->maker, record, true, &stream->source.event);
	return true;
}

static bool next_event(struct eeg_source *source)
{
	struct stream *stream = (struct stream *)source;
	struct eeg_record record;

	for (;;) {
		for (const uint8_t *start = stream->decoder.cur.next;
		     eeg_decode_record(&stream->decoder, &record);
		     start = stream->decoder.cur.next) {
			if (record.type == EEG_RECORD_CALL) {
				if (!record.outcome.returned)
					find_return(stream, &record, start);
				if (outlasts_attachment(stream, &record)) {
					if (make_last_event(stream, &record))
						return true;
					continue;
				}
				eeg_make_event(&stream->maker, &record, false,
					       &source->event);
				if (!is_dropped(stream, &source->event))
					return true;
			}
			if (record.type == EEG_RECORD_THREAD) {
				struct eeg_cursor fields = record.fields;

				stream->maker.thread =
					eeg_map_get(&stream->input->threads,
						    eeg_cursor_varint(&fields));
			}
		}
		if (stream->in_flight) {
			record = *stream->in_flight;
			find_return(stream, &record, NULL);
			stream->in_flight = NULL;
			if (!outlasts_attachment(stream, &record))
				eeg_make_event(&stream->maker, &record,
					       stream->block == stream->end,
					       &source->event);
			else if (!make_last_event(stream, &record))
				continue;
			return true;
		}
		if (stream->block == stream->end)
			return false;
		open_block(stream);
	}
}

static void free_stream(struct eeg_source *source)
{
	struct stream *stream = (struct stream *)source;

	if (stream->maker.undefined_calls)
		eeg_add_note(stream->input->trace,
			     "%s: definitions are missing, so some calls show "
			     "as \"unknown\"",
			     stream->input->file.name);
	eeg_process_input_release(stream->input);
	eeg_map_free(&stream->near_indexes);
	eeg_list_free(&stream->near_returns);
	eeg_event_maker_free(&stream->maker);
	free(stream->bytes);
	free(stream);
}

static int compare_blocks(const void *left, const void *right)
{
	const struct eeg_scanned_block *a = left, *b = right;

	return a->stream != b->stream ? EEG_ORDER(a->stream, b->stream) :
					EEG_ORDER(a->sequence, b->sequence);
}

/* Only a flight recorder may lack blocks, and only its oldest. */
static void check_sequence(struct eeg_process_input *input,
			   const struct eeg_scanned_block *block,
			   uint32_t expected)
{
	if (block->sequence != expected && !input->is_overwriting)
		eeg_add_note(input->trace,
			     "%s: byte %" PRIu64
			     ": events before this block are missing",
			     input->file.name, block->offset);
}

/* As if a flight recorder had overwritten what came before. */
static void keep_tail(struct eeg_process_input *input)
{
	struct eeg_process *process =
		&input->trace->processes.rows[input->process];
	int64_t from_ns = process->end_ns - input->tail_ns;
	size_t kept = 0;

	eeg_for_each(block, &input->blocks) {
		if (block == eeg_list_last(&input->blocks) ||
		    block[1].stream != block->stream ||
		    eeg_ticks_moment(&input->scale, block[1].base_ticks) >
			    from_ns) {
			input->blocks.items[kept++] = *block;
			continue;
		}
		input->is_overwriting = true;
		process->overwritten_calls += block->calls;
		process->complete_from_ns =
			EEG_MAX(process->complete_from_ns, from_ns);
	}
	input->blocks.count = kept;
}

void eeg_add_process_sources(struct eeg_process_input *input,
			     eeg_sources *sources)
{
	struct stream *stream = NULL;

	eeg_list_sort(&input->blocks, compare_blocks);
	if (input->tail_ns)
		keep_tail(input);
	eeg_for_each(block, &input->blocks) {
		if (stream && stream->block->stream == block->stream) {
			check_sequence(input, block, block[-1].sequence + 1);
			stream->end++;
			continue;
		}
		check_sequence(input, block, 1);
		stream = eeg_alloc(1, sizeof(*stream));
		stream->input = stream->maker.input = input;
		stream->block = block;
		stream->end = block + 1;
		stream->source.host = process_of(stream)->host;
		stream->source.first_ns = stream->source.event.start_ns =
			eeg_ticks_moment(&input->scale, block->base_ticks);
		stream->source.next = next_event;
		stream->source.free = free_stream;
		input->users++;
		eeg_list_add(sources, &stream->source);
	}
}
