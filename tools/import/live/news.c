/* SPDX-License-Identifier: Apache-2.0 */
/* Reading what a followed process has recorded since the last look. */
#include <string.h>

#include "tools/import/live/followed.h"

#define OPEN_CALLS_MAX 4096
/* How far back a call looks for one that covers it. */
#define COVER_DEPTH 16
#define REDEFINITIONS_MAX 16
/* Streams for the events that have no record among the calls. */
#define DEVICE_STREAM UINT32_MAX
#define ENDING_STREAM (UINT32_MAX - 1)

struct reading {
	struct eeg_followed *process;
	struct eeg_process_input *input;
	const struct eeg_live_sink *sink;
	struct eeg_tail_block *block;
	struct eeg_recalled_thread *thread;
	struct eeg_event event;
	eeg_bytes bytes;
	struct eeg_record_place place;
	eeg_bytes device_records;
	eeg_bytes early_returns;
	struct eeg_map names; /* that threads were given, by tid */
	unsigned redefinitions;
	bool has_peeked;
};

static void define_channel(struct eeg_followed *process,
			   struct eeg_cursor fields)
{
	struct eeg_cursor number = fields;

	eeg_define_channel(process->input, &fields);
	eeg_recalled_channel(&process->recall, eeg_cursor_varint(&number));
}

/* A channel is defined by the thread that first meets it, whose turn to be read
 * may come later. */
static void peek_at_channels(struct reading *reading)
{
	struct eeg_tail *tail = &reading->process->tail;
	struct eeg_record record;

	reading->has_peeked = true;
	eeg_for_each(block, &tail->events) {
		struct eeg_record_decoder decoder = { 0 };

		if (block->stream != reading->block->stream)
			decoder = eeg_tail_peek(tail, &reading->input->file,
						block);
		while (eeg_decode_record(&decoder, &record))
			if (record.type == EEG_RECORD_CHANNEL)
				define_channel(reading->process, record.fields);
	}
}

static void give(const struct reading *reading, const struct eeg_event *event,
		 struct eeg_record_place place)
{
	if (reading->sink->place)
		*reading->sink->place = place;
	reading->sink->take_event(reading->sink->context, event);
}

static inline __attribute__((always_inline)) void
make_event(struct eeg_followed *process, const struct eeg_record *record,
	   struct eeg_event *event)
{
	event->start_ns = INT64_MIN;
	eeg_make_event(&process->maker, record, true, event);
	event->ts = event->start_ns + process->offset_ns;
	event->dur = event->duration_ns;
}

/* Returns whether it found anything more to know. */
static bool look_further(struct reading *reading,
			 const struct eeg_record *record)
{
	const struct eeg_event *event = &reading->event;

	if (!event->site && reading->redefinitions++ < REDEFINITIONS_MAX)
		eeg_followed_define(reading->process);
	else if (event->site && record->subject && !reading->has_peeked)
		peek_at_channels(reading);
	else
		return false;
	return true;
}

static bool is_covered(const struct eeg_followed *process, uint64_t thread)
{
	size_t count = process->open_calls.count;

	for (size_t i = count; i-- && count - i <= COVER_DEPTH;)
		if (process->open_calls.items[i].covers &&
		    process->open_calls.items[i].call.thread == thread)
			return true;
	return false;
}

static void turn_to_thread(struct reading *reading, uint64_t serial)
{
	reading->thread =
		eeg_recalled_thread(&reading->process->recall, serial);
	reading->process->maker.thread =
		eeg_map_get(&reading->input->threads, serial);
}

static inline __attribute__((always_inline)) void
take_call(struct reading *reading, const struct eeg_record *record)
{
	struct eeg_followed *process = reading->process;
	struct eeg_event *event = &reading->event;

	do
		make_event(process, record, event);
	while ((!event->site ||
		(!event->subject && eeg_subject_is_channel(event->kind))) &&
	       look_further(reading, record));
	event->nested = eeg_kind_calls_device(event->kind) &&
			is_covered(process, reading->thread->serial);
	reading->input->last_ticks =
		EEG_MAX(reading->input->last_ticks,
			record->start_ticks + record->outcome.ticks);
	eeg_recall_add(&process->recall, reading->thread, record, event->kind,
		       reading->input->trace->sites.rows[event->site].call);
	give(reading, event, reading->place);
}

static bool make_recalled(struct eeg_followed *process,
			  const struct eeg_recalled *call,
			  struct eeg_event *event)
{
	struct eeg_record record = eeg_record_of(call);
	eeg_ref thread = process->maker.thread;

	*event = (struct eeg_event){ 0 };
	process->maker.thread =
		eeg_map_get(&process->input->threads, call->thread);
	make_event(process, &record, event);
	process->maker.thread = thread;
	return event->thread;
}

/* One that was left behind, as by longjmp(), has no known length. */
static void announce(const struct reading *reading, struct eeg_open_call *open)
{
	bool is_last = reading->process->has_ended;
	struct eeg_event event;

	if (!reading->sink->place || (open->is_announced && !is_last) ||
	    !make_recalled(reading->process, &open->call, &event))
		return;
	if (!eeg_kind_encloses(event.kind) && !open->is_in_flight)
		event.dur = event.duration_ns = 0;
	open->is_announced = true;
	open->place.may_return = !is_last;
	give(reading, &event, open->place);
}

static void leave_open(struct reading *reading, const struct eeg_record *record,
		       uint64_t offset, bool is_in_flight)
{
	struct eeg_followed *process = reading->process;
	struct eeg_event *event = &reading->event;

	make_event(process, record, event);
	if (process->open_calls.count == OPEN_CALLS_MAX) {
		announce(reading, process->open_calls.items);
		memmove(process->open_calls.items,
			process->open_calls.items + 1,
			--process->open_calls.count *
				sizeof(struct eeg_open_call));
	}
	reading->place.is_in_order = false;
	reading->input->last_ticks =
		EEG_MAX(reading->input->last_ticks, record->start_ticks);
	eeg_list_add(&process->open_calls,
		     (struct eeg_open_call){
			     eeg_recalled_of(record, reading->thread->serial,
					     ++process->recall.order),
			     offset,
			     event->kind == EEG_KIND_ENQUEUE ||
				     event->kind == EEG_KIND_DEVICE_WAIT,
			     .is_in_flight = is_in_flight,
			     .place = reading->place });
}

/* `offset` is that of the record, and `ticks` the decoder's. False if its call
 * is not open. */
static bool take_return(struct reading *reading, struct eeg_record second,
			uint64_t offset, uint64_t ticks)
{
	bool is_near = second.type == EEG_RECORD_NEAR_RETURN;
	uint64_t first_number = eeg_cursor_varint(&second.fields),
		 start = is_near ? 0 : eeg_cursor_varint(&second.fields);
	struct eeg_followed *process = reading->process;

	for (size_t i = process->open_calls.count; i--;) {
		struct eeg_open_call *open = &process->open_calls.items[i];
		struct eeg_record record = eeg_record_of(&open->call);
		uint64_t own_thread = reading->thread->serial;

		if (is_near ? open->offset != offset - first_number :
			      record.site != first_number ||
				      record.start_ticks != start)
			continue;
		eeg_decode_outcome(&second.fields, &record.outcome);
		record.outcome.ticks +=
			is_near ? ticks - record.start_ticks : 0;
		turn_to_thread(reading, open->call.thread);
		reading->place = open->place;
		memmove(open, open + 1,
			(--process->open_calls.count - i) * sizeof(*open));
		take_call(reading, &record);
		turn_to_thread(reading, own_thread);
		return true;
	}
	return is_near;
}

/* A span can end in another thread, whose blocks may be read before the span's
 * own. */
static void take_early_returns(struct reading *reading,
			       const eeg_bytes *records, eeg_bytes *still_early)
{
	struct eeg_record_decoder decoder = {
		.cur = eeg_cursor_over(records->items, records->count)
	};
	struct eeg_record record;

	reading->thread = reading->process->recall.threads.items;
	for (const uint8_t *start = decoder.cur.next;
	     reading->thread && eeg_decode_record(&decoder, &record);
	     start = decoder.cur.next)
		if (!take_return(reading, record, 0, 0) && still_early)
			eeg_append_bytes(still_early, start,
					 (size_t)(decoder.cur.next - start));
}

static void rename_thread(struct reading *reading, struct eeg_cursor *fields)
{
	struct eeg_trace *trace = reading->input->trace;
	uint64_t tid = eeg_cursor_varint(fields);
	struct eeg_cursor name;

	eeg_cursor_varint(fields);
	name = eeg_cursor_bytes(fields);
	eeg_map_put(&reading->names, tid,
		    eeg_intern_bytes(trace, name.next, name.left));
}

static void take_control(struct reading *reading, struct eeg_record *record,
			 struct eeg_cursor whole)
{
	struct eeg_cursor fields = record->fields;
	struct eeg_anchor anchor;

	if (record->type == EEG_RECORD_THREAD) {
		eeg_define_thread(reading->input, &fields);
		reading->block->thread = eeg_cursor_varint(&record->fields);
		turn_to_thread(reading, reading->block->thread);
	} else if (record->type == EEG_RECORD_THREAD_NAME) {
		rename_thread(reading, &fields);
	} else if (record->type == EEG_RECORD_CHANNEL) {
		define_channel(reading->process, fields);
	} else if (record->type == EEG_RECORD_DEVICE) {
		eeg_scan_device_record(reading->input,
				       &(struct eeg_scanned_block){ 0 },
				       fields);
		eeg_append_bytes(&reading->device_records, whole.next,
				 whole.left);
	} else if (record->type == EEG_RECORD_ANCHOR &&
		   eeg_decode_anchor(&fields, &anchor) &&
		   anchor.ticks > reading->process->tail.newest.ticks) {
		reading->process->tail.newest = anchor;
	}
}

/* The last record of a stream's last block may be a call in flight. */
static void read_block(struct reading *reading, struct eeg_tail_block *block,
		       bool is_last)
{
	struct eeg_followed *process = reading->process;
	struct eeg_record_decoder decoder = { .ticks = block->ticks,
					      .last_address =
						      block->last_address },
				  before;
	uint64_t end;
	struct eeg_record record;

	reading->bytes.count = 0;
	reading->block = block;
	reading->thread = NULL;
	eeg_tail_read(&process->tail, &reading->input->file, block,
		      &reading->bytes);
	decoder.cur =
		eeg_cursor_over(reading->bytes.items, reading->bytes.count);
	end = block->offset + block->taken + reading->bytes.count;
	block->is_done |= !is_last && !process->tail.sealed_only;
	if (block->thread && reading->bytes.count)
		turn_to_thread(reading, block->thread);
	for (before = decoder; eeg_decode_record(&decoder, &record);
	     before = decoder) {
		reading->place = (struct eeg_record_place){
			block->stream,
			(uint64_t)block->sequence << 32 |
				(end - before.cur.left - block->offset),
			true, false
		};
		if (record.type != EEG_RECORD_CALL &&
		    record.type != EEG_RECORD_RETURN &&
		    record.type != EEG_RECORD_NEAR_RETURN) {
			take_control(reading, &record,
				     eeg_cursor_over(before.cur.next,
						     before.cur.left -
							     decoder.cur.left));
		} else if (!reading->thread) {
			continue;
		} else if (record.type != EEG_RECORD_CALL) {
			if (!take_return(reading, record, end - before.cur.left,
					 decoder.ticks))
				eeg_append_bytes(&reading->early_returns,
						 before.cur.next,
						 before.cur.left -
							 decoder.cur.left);
		} else if (record.outcome.returned) {
			take_call(reading, &record);
		} else if (decoder.cur.left || block->is_done ||
			   (reading->sink->place && process->has_ended)) {
			leave_open(reading, &record, end - before.cur.left,
				   is_last && !decoder.cur.left);
		} else {
			eeg_list_add(&process->in_flight,
				     eeg_recalled_of(&record, block->thread,
						     ++process->recall.order));
			reading->input->last_ticks = EEG_MAX(
				reading->input->last_ticks, record.start_ticks);
			break;
		}
	}
	process->tail.missed_blocks += decoder.cur.failed;
	block->is_done |= decoder.cur.failed;
	block->taken += (uint32_t)(reading->bytes.count - before.cur.left);
	block->ticks = before.ticks;
	block->last_address = before.last_address;
}

static void read_counters(struct reading *reading, struct eeg_tail_block *block)
{
	struct eeg_followed *process = reading->process;
	struct eeg_fold_counter counter;

	reading->bytes.count = 0;
	eeg_tail_read(&process->tail, &reading->input->file, block,
		      &reading->bytes);
	for (size_t at = 0; at + sizeof(counter) <= reading->bytes.count;
	     at += sizeof(counter)) {
		uint64_t known =
			eeg_map_get(&process->fold_counts, block->offset + at);
		eeg_ref site;

		memcpy(&counter, reading->bytes.items + at, sizeof(counter));
		site = eeg_known_site(reading->input, counter.site) >>
		       EEG_KIND_BITS;
		if (counter.count <= known || !site)
			continue;
		eeg_map_put(&process->fold_counts, block->offset + at,
			    counter.count);
		reading->sink->take_fold(
			reading->sink->context,
			&(struct eeg_fold){ reading->input->process, site,
					    counter.count - known });
	}
}

static void give_device_work(struct reading *reading)
{
	struct eeg_source *source;

	eeg_followed_define(reading->process);
	source = eeg_device_source_over(reading->input,
					&reading->device_records);
	while (source->next(source)) {
		source->event.ts =
			source->event.start_ns + reading->process->offset_ns;
		source->event.dur = source->event.duration_ns;
		give(reading, &source->event,
		     (struct eeg_record_place){
			     .stream = DEVICE_STREAM,
			     .position = source->event.position });
	}
	source->free(source);
}

static void give_ending(struct reading *reading)
{
	eeg_sources sources = { 0 };

	eeg_add_ending_source(reading->input, 1, &sources);
	eeg_for_each(source, &sources) {
		(*source)->next(*source);
		give(reading, &(*source)->event,
		     (struct eeg_record_place){ .stream = ENDING_STREAM });
		(*source)->free(*source);
	}
	eeg_list_free(&sources);
}

/* Of the calls that were left open, only those that enclose others go on. */
static void add_open_calls(struct eeg_followed *process)
{
	struct eeg_event event;
	size_t kept = 0;

	eeg_for_each(open, &process->open_calls) {
		if (!eeg_map_get(&process->recall.thread_indexes,
				 open->call.thread))
			continue;
		process->open_calls.items[kept++] = *open;
		if (make_recalled(process, &open->call, &event) &&
		    eeg_kind_encloses(event.kind))
			eeg_list_add(&process->in_flight, open->call);
	}
	process->open_calls.count = kept;
}

/* Tells the sink that its threads were there, whether or not they made a call.
 */
static void mark_threads(struct reading *reading, int64_t ts)
{
	struct eeg_event event;

	eeg_for_each(thread, &reading->process->recall.threads) {
		if (thread->has_ended || !reading->process->is_running ||
		    !thread->calls ||
		    !make_recalled(reading->process,
				   &thread->latest[(thread->calls - 1) %
						   EEG_RECALLED_CALLS],
				   &event))
			continue;
		/* A look takes time, so the last one may have read past its
		 * end. */
		reading->sink->take_event(
			reading->sink->context,
			&(struct eeg_event){
				.thread = event.thread,
				.kind = EEG_KIND_MARK,
				.ts = EEG_MAX(ts, event.ts + event.dur) });
	}
}

static void rename_threads(struct reading *reading)
{
	eeg_for_each(known, &reading->process->recall.threads) {
		eeg_ref row =
			eeg_map_get(&reading->input->threads, known->serial);
		struct eeg_thread *thread =
			&reading->input->trace->threads.rows[row];

		if (row && eeg_map_get(&reading->names, thread->tid))
			thread->name =
				eeg_map_get(&reading->names, thread->tid);
	}
}

void eeg_followed_read(struct eeg_followed *process,
		       const struct eeg_follower *follower,
		       const struct eeg_live_sink *sink)
{
	struct reading reading = { .process = process,
				   .input = process->input,
				   .sink = sink };
	eeg_tail_blocks *blocks = &process->tail.events;

	process->in_flight.count = 0;
	mark_threads(&reading, follower->from_ts);
	eeg_for_each(block, blocks)
		read_block(&reading, block,
			   block == eeg_list_last(blocks) ||
				   block[1].stream != block->stream);
	take_early_returns(&reading, &process->early_returns, NULL);
	process->early_returns.count = 0;
	take_early_returns(&reading, &reading.early_returns,
			   &process->early_returns);
	eeg_list_free(&reading.early_returns);
	eeg_followed_define(process);
	for (size_t i = 0; i < process->tail.counters.count; i++)
		read_counters(&reading, &process->tail.counters.items[i]);
	if (reading.device_records.count)
		give_device_work(&reading);
	rename_threads(&reading);
	eeg_account_for_process(process->input, &process->header);
	eeg_for_each(open, &process->open_calls)
		announce(&reading, open);
	if (sink->place && process->has_ended)
		give_ending(&reading);
	add_open_calls(process);
	eeg_for_each(call, &process->in_flight) {
		if (sink->place ||
		    !make_recalled(process, call, &reading.event))
			continue;
		reading.event.nested = !eeg_kind_is_span(reading.event.kind);
		sink->take_event(sink->context, &reading.event);
	}
	mark_threads(&reading, follower->to_ts);
	eeg_map_free(&reading.names);
	eeg_list_free(&reading.bytes);
}

static int compare_calls(const void *left, const void *right)
{
	const struct eeg_recalled *a = left, *b = right;

	return a->order != b->order ? EEG_ORDER(a->order, b->order) :
				      EEG_ORDER(b->is_news, a->is_news);
}

void eeg_followed_recall(struct eeg_followed *process, eeg_events *events)
{
	eeg_recalled_calls calls = { 0 };
	struct eeg_event event;

	eeg_recall_list(&process->recall, &calls);
	eeg_for_each(call, &process->in_flight)
		eeg_list_add(&calls, *call);
	eeg_list_sort(&calls, compare_calls);
	eeg_for_each(call, &calls) {
		if ((call > calls.items && call[-1].order == call->order) ||
		    !make_recalled(process, call, &event))
			continue;
		event.position = events->count;
		event.id = event.kind != EEG_KIND_LOCK || call->is_news ||
			   event.unfinished;
		eeg_list_add(events, event);
	}
	eeg_list_free(&calls);
}
