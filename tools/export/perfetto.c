/* SPDX-License-Identifier: Apache-2.0 */
/* Perfetto's protobuf: track events, with interned names and stacks, and flows.
 */
#include <string.h>

#include "format/checksum.h"
#include "tools/base/heap.h"
#include "tools/export/exporters.h"
#include "tools/export/lanes.h"
#include "tools/export/notes.h"
#include "tools/export/protobuf.h"
#include "tools/graph/reader.h"
#include "tools/render/event.h"
#include "tools/trace/frames.h"

/* A flow is named in the slice that it leaves, so a second reader looks this
 * far ahead for links. */
#define LOOK_AHEAD 65536
#define PROCESS_TRACKS (1ULL << 32)
#define NOTE_TRACKS (1ULL << 33)

/* Field numbers and values of perfetto_trace.proto. */
/* clang-format off */
enum {
	TRACE_PACKET = 1,
	PACKET_TIME = 8, PACKET_SEQUENCE = 10, PACKET_EVENT = 11, PACKET_INTERNED = 12,
	PACKET_FLAGS = 13, PACKET_TRACK = 60, PACKET_SAMPLE = 66,
	SAMPLE_PID = 2, SAMPLE_TID = 3, SAMPLE_STACK = 4, SAMPLE_MODE = 5, USER_MODE = 2,
	STATE_CLEARED = 1, NEEDS_STATE = 2,
	TRACK_UUID = 1, TRACK_NAME = 2, TRACK_PROCESS = 3, TRACK_THREAD = 4, TRACK_PARENT = 5,
	TASK_PID = 1, TASK_TID = 2, THREAD_NAME = 5, PROCESS_NAME = 6, PROCESS_LABELS = 8,
	EVENT_CATEGORY = 3, EVENT_ANNOTATION = 4, EVENT_TYPE = 9, EVENT_NAME = 10, EVENT_TRACK = 11,
	EVENT_FLOW = 47, EVENT_FLOW_END = 48,
	SLICE_BEGIN = 1, SLICE_END = 2, INSTANT = 3,
	ANNOTATION_NAME = 1, ANNOTATION_FLAG = 2, ANNOTATION_NUMBER = 4, ANNOTATION_TEXT = 6,
	ANNOTATION_INTERNED_TEXT = 17, ANNOTATION_TEXTS = 29,
	CATEGORIES = 1, NAMES = 2, ANNOTATION_NAMES = 3, FUNCTIONS = 5, FRAMES = 6, STACKS = 7,
	MODULE_PATHS = 17, SOURCE_PATHS = 18, MAPPINGS = 19,
	INTERNED_ID = 1, INTERNED_VALUE = 2, MAPPING_PATH = 7,
	FRAME_FUNCTION = 2, FRAME_MAPPING = 3, FRAME_SOURCE = 5, FRAME_LINE = 6,
};
/* clang-format on */

struct flow {
	uint64_t id;
	int64_t arrival_ts;
	uint32_t thread; /* that it reaches */
	uint32_t type;
	uint32_t next;
};

struct writer {
	struct eeg_lanes lanes; /* first, for its functions */
	FILE *out;
	struct eeg_proto packet, interned;
	struct eeg_map ids;
	struct eeg_map stacks;
	struct eeg_args args;
	struct eeg_map stack_texts;
	eeg_heap ends;	   /* the owner is a lane's number */
	eeg_heap arrivals; /* the owner is an index into the next */
	EEG_LIST(struct flow) flows;
	uint32_t spare;
	struct eeg_map leaving; /* by event: the first of a chain of those */
	uint64_t flow_count, slices;
	uint64_t *written_ids; /* by host, the last */
};

static struct eeg_proto *begin_packet(struct writer *writer, unsigned flags,
				      unsigned field)
{
	eeg_proto_begin(&writer->packet, TRACE_PACKET);
	eeg_proto_number(&writer->packet, PACKET_SEQUENCE, 1);
	eeg_proto_number(&writer->packet, PACKET_FLAGS, flags);
	eeg_proto_begin(&writer->packet, field);
	return &writer->packet;
}

static void end_packet(struct writer *writer, int64_t ts)
{
	eeg_proto_end(&writer->packet);
	eeg_proto_number(&writer->packet, PACKET_TIME,
			 (uint64_t)EEG_MAX(ts, 0));
	if (writer->interned.bytes.count)
		eeg_proto_bytes(&writer->packet, PACKET_INTERNED,
				writer->interned.bytes.items,
				writer->interned.bytes.count);
	writer->interned.bytes.count = 0;
	eeg_proto_end(&writer->packet);
	eeg_proto_flush(&writer->packet, writer->out);
}

static void add_process(struct eeg_lanes *lanes, eeg_ref process,
			const char *name)
{
	struct writer *writer = (struct writer *)lanes;
	struct eeg_proto *packet = begin_packet(writer, 0, PACKET_TRACK);
	const char *tags = eeg_string(
		lanes->trace, lanes->trace->processes.rows[process].tags);

	eeg_proto_number(packet, TRACK_UUID, PROCESS_TRACKS + process);
	eeg_proto_begin(packet, TRACK_PROCESS);
	eeg_proto_number(packet, TASK_PID, eeg_map_get(&lanes->pids, process));
	eeg_proto_text(packet, PROCESS_NAME, name);
	if (*tags)
		eeg_proto_text(packet, PROCESS_LABELS, tags);
	eeg_proto_end(packet);
	end_packet(writer, 0);
}

static void add_lane(struct eeg_lanes *lanes, uint32_t number, const char *name)
{
	struct writer *writer = (struct writer *)lanes;
	struct eeg_proto *packet = begin_packet(writer, 0, PACKET_TRACK);
	const struct eeg_export_lane *lane = &lanes->all.items[number];
	const struct eeg_thread *thread =
		&lanes->trace->threads.rows[lane->thread];

	eeg_proto_number(packet, TRACK_UUID, number);
	if (thread->device || eeg_map_get(&lanes->first_lanes, lane->thread)) {
		eeg_proto_number(packet, TRACK_PARENT,
				 PROCESS_TRACKS + thread->process);
		eeg_proto_text(packet, TRACK_NAME, name);
	} else {
		eeg_proto_begin(packet, TRACK_THREAD);
		eeg_proto_number(packet, TASK_PID, eeg_lane_pid(lanes, number));
		eeg_proto_number(packet, TASK_TID, lane->tid);
		eeg_proto_text(packet, THREAD_NAME, name);
		eeg_proto_end(packet);
	}
	end_packet(writer, 0);
}

/* Returns whether it is new, and then leaves its entry open. */
static bool begin_interned(struct writer *writer, unsigned field,
			   const void *key, size_t size, uint64_t *id)
{
	uint64_t hash = eeg_checksum_more(field, key, size);

	*id = eeg_map_get(&writer->ids, hash);
	if (*id)
		return false;
	*id = writer->ids.count + 1;
	eeg_map_put(&writer->ids, hash, *id);
	eeg_proto_begin(&writer->interned, field);
	eeg_proto_number(&writer->interned, INTERNED_ID, *id);
	return true;
}

static uint64_t intern(struct writer *writer, unsigned field, const char *text)
{
	uint64_t id;

	if (begin_interned(writer, field, text, strlen(text), &id)) {
		eeg_proto_text(&writer->interned, INTERNED_VALUE, text);
		eeg_proto_end(&writer->interned);
	}
	return id;
}

static uint64_t intern_frame(struct writer *writer,
			     const struct eeg_frame_walk *walk)
{
	/* Perfetto puts a slash before each part of a module's path. */
	uint64_t path = intern(writer, MODULE_PATHS,
			       walk->module + (*walk->module == '/')),
		 id,
		 fields[] = { intern(writer, FUNCTIONS, walk->function), 0,
			      intern(writer, SOURCE_PATHS, walk->file),
			      walk->line };

	if (begin_interned(writer, MAPPINGS, &path, sizeof(path), &fields[1])) {
		eeg_proto_number(&writer->interned, MAPPING_PATH, path);
		eeg_proto_end(&writer->interned);
	}
	if (begin_interned(writer, FRAMES, fields, sizeof(fields), &id)) {
		eeg_proto_number(&writer->interned, FRAME_FUNCTION, fields[0]);
		eeg_proto_number(&writer->interned, FRAME_MAPPING, fields[1]);
		eeg_proto_number(&writer->interned, FRAME_SOURCE, fields[2]);
		eeg_proto_number(&writer->interned, FRAME_LINE,
				 (uint32_t)fields[3]);
		eeg_proto_end(&writer->interned);
	}
	return id;
}

static uint64_t intern_stack(struct writer *writer, eeg_ref stack)
{
	struct eeg_frame_walk walk = { .trace = writer->lanes.trace,
				       .stack = stack };
	uint64_t id = eeg_map_get(&writer->stacks, stack);
	EEG_LIST(uint64_t) frames = { 0 };

	if (id)
		return id;
	while (eeg_frame_next(&walk))
		eeg_list_add(&frames, intern_frame(writer, &walk));
	if (begin_interned(writer, STACKS, &stack, sizeof(stack), &id)) {
		while (frames.count)
			eeg_proto_number(&writer->interned, INTERNED_VALUE,
					 frames.items[--frames.count]);
		eeg_proto_end(&writer->interned);
	}
	eeg_map_put(&writer->stacks, stack, id);
	eeg_list_free(&frames);
	return id;
}

static struct eeg_proto *begin_event(struct writer *writer, uint64_t lane,
				     unsigned type)
{
	struct eeg_proto *packet =
		begin_packet(writer, NEEDS_STATE, PACKET_EVENT);

	eeg_proto_number(packet, EVENT_TYPE, type);
	eeg_proto_number(packet, EVENT_TRACK, lane);
	return packet;
}

static void put_mark(struct writer *writer, const struct flow *flow,
		     eeg_ref thread, int64_t ts, unsigned field)
{
	struct eeg_proto *packet = begin_event(
		writer, eeg_first_lane(&writer->lanes, thread), INSTANT);

	eeg_proto_number(packet, EVENT_CATEGORY,
			 intern(writer, CATEGORIES, "link"));
	eeg_proto_number(packet, EVENT_NAME,
			 intern(writer, NAMES, eeg_link_name(flow->type)));
	eeg_proto_fixed(packet, field, flow->id);
	end_packet(writer, ts);
}

static void await_arrival(struct writer *writer, uint32_t index)
{
	eeg_heap_push(
		&writer->arrivals,
		(struct eeg_heap_item){ writer->flows.items[index].arrival_ts,
					index, (void *)(uintptr_t)index });
}

/* One whose slice has been written starts at a mark too. */
static void add_flow(struct writer *writer, const struct eeg_link *link)
{
	struct flow flow = {
		++writer->flow_count, eeg_arrival_ts(writer->lanes.trace, link),
		(uint32_t)link->to_thread, link->type,
		(uint32_t)eeg_map_get(&writer->leaving, link->from.id)
	};
	uint32_t index = writer->spare;

	if (index) {
		writer->spare = writer->flows.items[index].next;
		writer->flows.items[index] = flow;
	} else {
		index = (uint32_t)writer->flows.count;
		eeg_list_add(&writer->flows, flow);
	}
	if (link->from.id >
	    writer->written_ids[eeg_process_of(writer->lanes.trace,
					       link->from.thread)
					->host]) {
		eeg_map_put(&writer->leaving, link->from.id, index);
		return;
	}
	put_mark(writer, &flow, link->from.thread, link->from.ts, EVENT_FLOW);
	await_arrival(writer, index);
}

static void put_flows(struct writer *writer, uint64_t event)
{
	for (uint32_t index = (uint32_t)eeg_map_get(&writer->leaving, event);
	     index; index = writer->flows.items[index].next) {
		eeg_proto_fixed(&writer->packet, EVENT_FLOW,
				writer->flows.items[index].id);
		await_arrival(writer, index);
	}
	eeg_map_remove(&writer->leaving, event);
}

/* Of one moment, ends come first, then beginnings, and then the marks within
 * those. */
static void catch_up(struct writer *writer, int64_t until)
{
	while (writer->ends.count && writer->ends.items->key <= until) {
		begin_event(writer, (uintptr_t)writer->ends.items->owner,
			    SLICE_END);
		end_packet(writer, writer->ends.items->key);
		eeg_heap_pop(&writer->ends);
	}
	while (writer->arrivals.count && writer->arrivals.items->key < until) {
		uint32_t index =
			(uint32_t)(uintptr_t)writer->arrivals.items->owner;
		struct flow *flow = &writer->flows.items[index];

		put_mark(writer, flow, flow->thread, flow->arrival_ts,
			 EVENT_FLOW_END);
		eeg_heap_pop(&writer->arrivals);
		flow->next = writer->spare;
		writer->spare = index;
	}
}

static void put_annotation(struct writer *writer, const struct eeg_arg *arg)
{
	eeg_proto_begin(&writer->packet, EVENT_ANNOTATION);
	eeg_proto_number(&writer->packet, ANNOTATION_NAME,
			 intern(writer, ANNOTATION_NAMES, arg->name));
	if (arg->text)
		eeg_proto_text(&writer->packet, ANNOTATION_TEXT, arg->text);
	else
		eeg_proto_number(&writer->packet,
				 arg->type == EEG_VALUE_FLAG ?
					 ANNOTATION_FLAG :
					 ANNOTATION_NUMBER,
				 (uint64_t)arg->number);
	eeg_proto_end(&writer->packet);
}

/* As text: Perfetto 52 takes a track event's own field for it as an error. */
static void put_stack(struct writer *writer, eeg_ref stack)
{
	if (!stack)
		return;
	if (!eeg_map_get(&writer->stack_texts, stack))
		eeg_map_put(&writer->stack_texts, stack,
			    intern(writer, ANNOTATION_TEXTS,
				   eeg_stack_text(&writer->lanes, stack)));
	eeg_proto_begin(&writer->packet, EVENT_ANNOTATION);
	eeg_proto_number(&writer->packet, ANNOTATION_NAME,
			 intern(writer, ANNOTATION_NAMES, "stack"));
	eeg_proto_number(&writer->packet, ANNOTATION_INTERNED_TEXT,
			 eeg_map_get(&writer->stack_texts, stack));
	eeg_proto_end(&writer->packet);
}

static void begin_slice(struct writer *writer, uint64_t track,
			const char *category, const char *name, int64_t dur)
{
	struct eeg_proto *packet =
		begin_event(writer, track, dur ? SLICE_BEGIN : INSTANT);

	eeg_proto_number(packet, EVENT_CATEGORY,
			 intern(writer, CATEGORIES, category));
	eeg_proto_number(packet, EVENT_NAME, intern(writer, NAMES, name));
}

/* As perf's, from which Perfetto makes flame graphs. */
static void put_sample(struct writer *writer, uint32_t lane, eeg_ref stack,
		       int64_t ts)
{
	struct eeg_proto *packet =
		begin_packet(writer, NEEDS_STATE, PACKET_SAMPLE);

	eeg_proto_number(packet, SAMPLE_PID,
			 eeg_lane_pid(&writer->lanes, lane));
	eeg_proto_number(packet, SAMPLE_TID, writer->lanes.all.items[lane].tid);
	eeg_proto_number(packet, SAMPLE_STACK, intern_stack(writer, stack));
	eeg_proto_number(packet, SAMPLE_MODE, USER_MODE);
	end_packet(writer, ts);
}

static void put_event(struct writer *writer, const struct eeg_event *event)
{
	const struct eeg_trace *trace = writer->lanes.trace;
	eeg_ref stack = trace->sites.rows[event->site].stack;
	uint32_t lane = eeg_lane_for(&writer->lanes, event);

	begin_slice(writer, lane, eeg_kind_name(event->kind),
		    eeg_site_name(trace, event->site), event->dur);
	put_stack(writer, stack);
	eeg_find_args(&writer->args, trace, event);
	for (size_t i = 0; i < writer->args.count; i++)
		put_annotation(writer, &writer->args.items[i]);
	put_flows(writer, event->id);
	end_packet(writer, event->ts);
	if (stack && eeg_site_is(trace, event->site, EEG_IS_CPU_SAMPLE))
		put_sample(writer,
			   eeg_first_lane(&writer->lanes, event->thread), stack,
			   event->ts);
	if (event->dur)
		eeg_heap_push(&writer->ends,
			      (struct eeg_heap_item){
				      event->ts + event->dur, ~writer->slices++,
				      (void *)(uintptr_t)lane });
}

static void put_note(void *context, const struct eeg_timeline_note *note)
{
	struct writer *writer = context;

	begin_slice(writer, NOTE_TRACKS + note->track, note->category,
		    note->name, note->dur);
	put_stack(writer, note->stack);
	for (const struct eeg_arg *arg = note->args; arg->name; arg++)
		put_annotation(writer, arg);
	end_packet(writer, note->ts);
	if (!note->dur)
		return;
	begin_event(writer, NOTE_TRACKS + note->track, SLICE_END);
	end_packet(writer, note->ts + note->dur);
}

static void add_note_tracks(struct writer *writer)
{
	for (unsigned track = 0; track < EEG_NOTE_TRACKS; track++) {
		struct eeg_proto *packet = begin_packet(
			writer, track ? 0 : STATE_CLEARED, PACKET_TRACK);

		eeg_proto_number(packet, TRACK_UUID, NOTE_TRACKS + track);
		eeg_proto_text(packet, TRACK_NAME, eeg_note_track_names[track]);
		end_packet(writer, 0);
	}
}

static void look_ahead(struct writer *writer, struct eeg_reader *scout)
{
	eeg_reader_next(scout);
	eeg_for_each(link, eeg_reader_links(scout))
		add_flow(writer, link);
}

bool eeg_export_perfetto(const struct eeg_export *job)
{
	struct writer writer = { .lanes = { .trace = job->trace,
					    .add_process = add_process,
					    .add_lane = add_lane },
				 .out = job->out,
				 .written_ids =
					 eeg_alloc(job->trace->hosts.count,
						   sizeof(uint64_t)) };
	struct eeg_reader *reader = eeg_reader_new(job->trace, job->selection),
			  *scout = eeg_reader_new(job->trace, job->selection);
	const struct eeg_event *event;

	eeg_list_add(&writer.flows, (struct flow){ 0 });
	add_note_tracks(&writer);
	for (int i = 0; i < LOOK_AHEAD; i++)
		look_ahead(&writer, scout);
	while ((event = eeg_reader_next(reader)) && !ferror(job->out)) {
		catch_up(&writer, event->ts);
		if (eeg_kind_is_shown(event->kind))
			put_event(&writer, event);
		writer.written_ids[eeg_process_of(job->trace, event->thread)
					   ->host] = event->id;
		look_ahead(&writer, scout);
	}
	catch_up(&writer, INT64_MAX);
	eeg_give_notes(job, put_note, &writer);
	eeg_reader_free(reader);
	eeg_reader_free(scout);
	free(writer.written_ids);
	eeg_lanes_free(&writer.lanes);
	eeg_args_free(&writer.args);
	eeg_list_free(&writer.packet.bytes);
	eeg_list_free(&writer.interned.bytes);
	eeg_list_free(&writer.ends);
	eeg_list_free(&writer.flows);
	eeg_list_free(&writer.arrivals);
	eeg_map_free(&writer.ids);
	eeg_map_free(&writer.stacks);
	eeg_map_free(&writer.leaving);
	eeg_map_free(&writer.stack_texts);
	return true;
}
