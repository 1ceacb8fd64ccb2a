/* SPDX-License-Identifier: Apache-2.0 */
/* Perfetto's protobuf: track events, with interned names and stacks, and flows.
 */
#include <string.h>

#include "format/checksum.h"
#include "tools/base/heap.h"
#include "tools/export/exporters.h"
#include "tools/export/lanes.h"
#include "tools/export/protobuf.h"
#include "tools/graph/reader.h"
#include "tools/render/event.h"
#include "tools/trace/frames.h"

/* A flow is named in the slices at both its ends, so a second reader looks this
 * far ahead for links. */
#define LOOK_AHEAD 65536
#define PROCESS_TRACKS (1ULL << 32)

/* Field numbers and values of perfetto_trace.proto. */
/* clang-format off */
enum {
	TRACE_PACKET = 1,
	PACKET_TIME = 8, PACKET_SEQUENCE = 10, PACKET_EVENT = 11, PACKET_INTERNED = 12,
	PACKET_FLAGS = 13, PACKET_TRACK = 60,
	STATE_CLEARED = 1, NEEDS_STATE = 2,
	TRACK_UUID = 1, TRACK_NAME = 2, TRACK_PROCESS = 3, TRACK_THREAD = 4, TRACK_PARENT = 5,
	TASK_PID = 1, TASK_TID = 2, THREAD_NAME = 5, PROCESS_NAME = 6, PROCESS_LABELS = 8,
	EVENT_CATEGORY = 3, EVENT_ANNOTATION = 4, EVENT_TYPE = 9, EVENT_NAME = 10, EVENT_TRACK = 11,
	EVENT_FLOW = 47, EVENT_FLOW_END = 48, EVENT_STACK = 56,
	SLICE_BEGIN = 1, SLICE_END = 2, INSTANT = 3,
	ANNOTATION_NAME = 1, ANNOTATION_FLAG = 2, ANNOTATION_NUMBER = 4, ANNOTATION_TEXT = 6,
	CATEGORIES = 1, NAMES = 2, ANNOTATION_NAMES = 3, FUNCTIONS = 5, FRAMES = 6, STACKS = 7,
	MODULE_PATHS = 17, SOURCE_PATHS = 18, MAPPINGS = 19,
	INTERNED_ID = 1, INTERNED_VALUE = 2, MAPPING_PATH = 7,
	FRAME_FUNCTION = 2, FRAME_MAPPING = 3, FRAME_SOURCE = 5, FRAME_LINE = 6,
};
/* clang-format on */

struct flow_end {
	uint64_t flow;
	int64_t ts;
	uint32_t next;
};

struct writer {
	struct eeg_lanes lanes; /* first, for its functions */
	FILE *out;
	struct eeg_proto packet, interned;
	struct eeg_map ids;
	struct eeg_map stacks;
	struct eeg_args args;
	eeg_heap ends; /* the owner is a struct open_slice */
	EEG_LIST(struct flow_end) flow_ends;
	uint32_t spare;
	struct eeg_map leaving,
		arriving; /* by event: the first of a chain of those */
	uint64_t flows, slices;
	int64_t written_until;
};

struct open_slice {
	uint64_t id;
	uint32_t lane;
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
	struct eeg_proto *packet =
		begin_packet(writer, lanes->pids.count == 1 ? STATE_CLEARED : 0,
			     PACKET_TRACK);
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

static struct eeg_proto *begin_event(struct writer *writer, uint32_t lane,
				     unsigned type)
{
	struct eeg_proto *packet =
		begin_packet(writer, NEEDS_STATE, PACKET_EVENT);

	eeg_proto_number(packet, EVENT_TYPE, type);
	eeg_proto_number(packet, EVENT_TRACK, lane);
	return packet;
}

/* An end whose slice has been written gets an instant of its own. */
static void add_flow_end(struct writer *writer, const struct eeg_link *link,
			 bool arrives)
{
	struct eeg_map *chains = arrives ? &writer->arriving : &writer->leaving;
	uint64_t id = arrives ? link->to : link->from.id;
	struct flow_end end = { writer->flows,
				link->from.ts + (arrives ? link->delay_ns : 0),
				(uint32_t)eeg_map_get(chains, id) };
	uint32_t index = writer->spare;

	if (end.ts <= writer->written_until) {
		struct eeg_proto *packet =
			begin_event(writer,
				    eeg_first_lane(&writer->lanes,
						   arrives ? link->to_thread :
							     link->from.thread),
				    INSTANT);

		eeg_proto_number(
			packet, EVENT_NAME,
			intern(writer, NAMES, eeg_link_name(link->type)));
		eeg_proto_fixed(packet, arrives ? EVENT_FLOW_END : EVENT_FLOW,
				end.flow);
		end_packet(writer, end.ts);
		return;
	}
	if (index) {
		writer->spare = writer->flow_ends.items[index].next;
		writer->flow_ends.items[index] = end;
	} else {
		index = (uint32_t)writer->flow_ends.count;
		eeg_list_add(&writer->flow_ends, end);
	}
	eeg_map_put(chains, id, index);
}

/* Those of an event that lie no later than `until`. */
static void put_flows(struct writer *writer, struct eeg_map *chains,
		      uint64_t id, int64_t until)
{
	uint32_t later = 0, next;

	for (uint32_t index = (uint32_t)eeg_map_get(chains, id); index;
	     index = next) {
		struct flow_end *end = &writer->flow_ends.items[index];
		uint32_t *list = end->ts > until ? &later : &writer->spare;

		if (end->ts <= until)
			eeg_proto_fixed(&writer->packet,
					chains == &writer->arriving ?
						EVENT_FLOW_END :
						EVENT_FLOW,
					end->flow);
		next = end->next;
		end->next = *list;
		*list = index;
	}
	eeg_map_remove(chains, id);
	eeg_map_put(chains, id, later);
}

static void end_slices(struct writer *writer, int64_t until)
{
	while (writer->ends.count && writer->ends.items->key <= until) {
		struct open_slice *slice = writer->ends.items->owner;

		begin_event(writer, slice->lane, SLICE_END);
		put_flows(writer, &writer->arriving, slice->id, INT64_MAX);
		end_packet(writer, writer->ends.items->key);
		eeg_heap_pop(&writer->ends);
		free(slice);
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

static void put_event(struct writer *writer, const struct eeg_event *event)
{
	const struct eeg_trace *trace = writer->lanes.trace;
	uint32_t lane = eeg_lane_for(&writer->lanes, event);
	struct eeg_proto *packet =
		begin_event(writer, lane, event->dur ? SLICE_BEGIN : INSTANT);
	struct open_slice *slice;

	eeg_proto_number(
		packet, EVENT_CATEGORY,
		intern(writer, CATEGORIES, eeg_kind_name(event->kind)));
	eeg_proto_number(
		packet, EVENT_NAME,
		intern(writer, NAMES, eeg_site_name(trace, event->site)));
	if (trace->sites.rows[event->site].stack)
		eeg_proto_number(
			packet, EVENT_STACK,
			intern_stack(writer,
				     trace->sites.rows[event->site].stack));
	eeg_find_args(&writer->args, trace, event);
	for (size_t i = 0; i < writer->args.count; i++)
		put_annotation(writer, &writer->args.items[i]);
	put_flows(writer, &writer->leaving, event->id, INT64_MAX);
	put_flows(writer, &writer->arriving, event->id,
		  event->dur ? event->ts : INT64_MAX);
	end_packet(writer, event->ts);
	if (!event->dur)
		return;
	slice = eeg_alloc(1, sizeof(*slice));
	*slice = (struct open_slice){ event->id, lane };
	eeg_heap_push(&writer->ends,
		      (struct eeg_heap_item){ event->ts + event->dur,
					      ~writer->slices++, slice });
}

static void look_ahead(struct writer *writer, struct eeg_reader *scout)
{
	eeg_reader_next(scout);
	eeg_for_each(link, eeg_reader_links(scout)) {
		writer->flows++;
		add_flow_end(writer, link, false);
		add_flow_end(writer, link, true);
	}
}

bool eeg_export_perfetto(const struct eeg_export *job)
{
	struct writer writer = { .lanes = { .trace = job->trace,
					    .add_process = add_process,
					    .add_lane = add_lane },
				 .out = job->out,
				 .written_until = INT64_MIN };
	struct eeg_reader *reader = eeg_reader_new(job->trace, job->selection),
			  *scout = eeg_reader_new(job->trace, job->selection);
	const struct eeg_event *event;

	eeg_list_add(&writer.flow_ends, (struct flow_end){ 0 });
	for (int i = 0; i < LOOK_AHEAD; i++)
		look_ahead(&writer, scout);
	while ((event = eeg_reader_next(reader)) && !ferror(job->out)) {
		end_slices(&writer, event->ts);
		if (eeg_kind_is_shown(event->kind))
			put_event(&writer, event);
		writer.written_until = event->ts;
		look_ahead(&writer, scout);
	}
	end_slices(&writer, INT64_MAX);
	eeg_reader_free(reader);
	eeg_reader_free(scout);
	eeg_lanes_free(&writer.lanes);
	eeg_args_free(&writer.args);
	eeg_list_free(&writer.packet.bytes);
	eeg_list_free(&writer.interned.bytes);
	eeg_list_free(&writer.ends);
	eeg_list_free(&writer.flow_ends);
	eeg_map_free(&writer.ids);
	eeg_map_free(&writer.stacks);
	eeg_map_free(&writer.leaving);
	eeg_map_free(&writer.arriving);
	return true;
}
