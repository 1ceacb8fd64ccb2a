/* SPDX-License-Identifier: Apache-2.0 */
/* Chrome's trace event format, in JSON. */
#include <inttypes.h>

#include "format/checksum.h"
#include "tools/export/exporters.h"
#include "tools/export/lanes.h"
#include "tools/export/notes.h"
#include "tools/graph/reader.h"
#include "tools/render/event.h"
#include "tools/render/words.h"
#include "tools/trace/frames.h"

#define NOTES_TID (1U << 30)

struct frame {
	eeg_ref function;
	eeg_ref module;
	uint64_t caller; /* these are numbered from 1 */
};

struct writer {
	struct eeg_lanes lanes; /* first, for its functions */
	struct eeg_trace *trace;
	struct eeg_json json;
	uint64_t flows;
	EEG_LIST(struct frame) frames;
	struct eeg_map frame_numbers;
	struct eeg_map stacks;
};

/* The caller closes the object. */
static void begin(struct eeg_json *json, const char *phase, const char *name,
		  uint64_t pid, uint64_t tid)
{
	eeg_json_break_line(json);
	eeg_json_open_object(json, NULL);
	eeg_json_text(json, "name", name);
	eeg_json_text(json, "ph", phase);
	eeg_json_uint(json, "pid", pid);
	eeg_json_uint(json, "tid", tid);
}

static void put_time(struct eeg_json *json, const char *key, int64_t ns)
{
	eeg_json_thousandths(json, key, (uint64_t)EEG_MAX(ns, 0));
}

static void begin_on(struct writer *writer, uint32_t lane, const char *phase,
		     const char *name, int64_t ts)
{
	begin(&writer->json, phase, name, eeg_lane_pid(&writer->lanes, lane),
	      writer->lanes.all.items[lane].tid);
	put_time(&writer->json, "ts", ts);
}

static void put_name(struct writer *writer, const char *what, uint64_t pid,
		     uint64_t tid, const char *name)
{
	struct eeg_json *json = &writer->json;

	begin(json, "M", what, pid, tid);
	eeg_json_open_object(json, "args");
	eeg_json_text(json, "name", name);
	eeg_json_close_object(json);
	eeg_json_close_object(json);
}

static void add_process(struct eeg_lanes *lanes, eeg_ref process,
			const char *name)
{
	put_name((struct writer *)lanes, "process_name",
		 eeg_map_get(&lanes->pids, process), 0, name);
}

static void add_lane(struct eeg_lanes *lanes, uint32_t lane, const char *name)
{
	put_name((struct writer *)lanes, "thread_name",
		 eeg_lane_pid(lanes, lane), lanes->all.items[lane].tid, name);
}

static uint64_t frame_of(struct writer *writer, eeg_ref stack)
{
	struct eeg_frame_walk walk = { .trace = writer->trace, .stack = stack };
	uint64_t number = eeg_map_get(&writer->stacks, stack);
	EEG_LIST(struct frame) inward = { 0 };

	while (!number && eeg_frame_next(&walk))
		eeg_list_add(&inward,
			     (struct frame){
				     eeg_intern(writer->trace, walk.function),
				     eeg_intern(writer->trace,
						eeg_leaf_name(walk.module)),
				     0 });
	while (inward.count) {
		struct frame frame = inward.items[--inward.count];
		uint64_t key;

		frame.caller = number;
		key = eeg_checksum(&frame, sizeof(frame));
		number = (uint64_t)(eeg_list_entry(&writer->frames,
						   &writer->frame_numbers, key,
						   frame) -
				    writer->frames.items) +
			 1;
	}
	eeg_map_put(&writer->stacks, stack, number);
	eeg_list_free(&inward);
	return number;
}

/* Perfetto does not read `sf`. */
static void put_stack(struct writer *writer, eeg_ref stack)
{
	if (stack)
		eeg_json_text(&writer->json, "stack",
			      eeg_stack_text(&writer->lanes, stack));
}

static void put_event(struct writer *writer, const struct eeg_event *event)
{
	struct eeg_json *json = &writer->json;
	uint64_t frame =
		frame_of(writer, writer->trace->sites.rows[event->site].stack);

	begin_on(writer, eeg_lane_for(&writer->lanes, event), "X",
		 eeg_site_name(writer->trace, event->site), event->ts);
	put_time(json, "dur", event->dur);
	if (frame)
		eeg_json_uint(json, "sf", frame);
	eeg_json_text(json, "cat", eeg_kind_name(event->kind));
	eeg_json_open_object(json, "args");
	eeg_json_uint(json, "id", event->id);
	eeg_put_args_json(json, writer->trace, event);
	put_stack(writer, writer->trace->sites.rows[event->site].stack);
	eeg_json_close_object(json);
	eeg_json_close_object(json);
}

/* Each end binds to the slice that encloses it, and a slice does not enclose
 * its own end. */
static void put_link(struct writer *writer, const struct eeg_link *link)
{
	struct eeg_json *json = &writer->json;
	const char *name = eeg_link_name(link->type);
	uint32_t lane = eeg_first_lane(&writer->lanes, link->to_thread);
	int64_t ts = eeg_arrival_ts(writer->trace, link);

	writer->flows++;
	begin_on(writer, eeg_first_lane(&writer->lanes, link->from.thread), "s",
		 name, link->from.ts);
	eeg_json_text(json, "cat", name);
	eeg_json_uint(json, "id", writer->flows);
	eeg_json_close_object(json);
	begin_on(writer, lane, "X", name, ts);
	put_time(json, "dur", 1);
	eeg_json_text(json, "cat", "link");
	eeg_json_close_object(json);
	begin_on(writer, lane, "f", name, ts);
	eeg_json_text(json, "cat", name);
	eeg_json_uint(json, "id", writer->flows);
	eeg_json_text(json, "bp", "e");
	eeg_json_close_object(json);
}

static void put_note(void *context, const struct eeg_timeline_note *note)
{
	struct writer *writer = context;
	struct eeg_json *json = &writer->json;

	begin(json, "X", note->name, EEG_NOTES_PID, NOTES_TID + note->track);
	put_time(json, "ts", note->ts);
	put_time(json, "dur", note->dur);
	eeg_json_text(json, "cat", note->category);
	eeg_json_open_object(json, "args");
	for (const struct eeg_arg *arg = note->args; arg->name; arg++)
		if (arg->text)
			eeg_json_text(json, arg->name, arg->text);
		else
			eeg_json_int(json, arg->name, arg->number);
	put_stack(writer, note->stack);
	eeg_json_close_object(json);
	eeg_json_close_object(json);
}

static void put_frames(struct writer *writer)
{
	struct eeg_json *json = &writer->json;

	eeg_json_open_object(json, "stackFrames");
	for (size_t i = 0; i < writer->frames.count; i++) {
		const struct frame *frame = &writer->frames.items[i];

		eeg_json_break_line(json);
		eeg_json_open_object(json, eeg_short_format("%zu", i + 1).text);
		eeg_json_text(json, "name",
			      eeg_string(writer->trace, frame->function));
		eeg_json_text(json, "category",
			      eeg_string(writer->trace, frame->module));
		if (frame->caller)
			eeg_json_words(json, "parent",
				       eeg_format("%" PRIu64, frame->caller));
		eeg_json_close_object(json);
	}
	eeg_json_break_line(json);
	eeg_json_close_object(json);
}

bool eeg_export_chrome(const struct eeg_export *job)
{
	struct writer writer = { .lanes = { .trace = job->trace,
					    .add_process = add_process,
					    .add_lane = add_lane },
				 .trace = job->trace,
				 .json = { .out = job->out } };
	struct eeg_json *json = &writer.json;
	struct eeg_reader *reader = eeg_reader_new(job->trace, job->selection);
	const struct eeg_event *event;

	eeg_json_open_object(json, NULL);
	eeg_json_text(json, "displayTimeUnit", "ns");
	eeg_json_open_array(json, "traceEvents");
	do {
		event = eeg_reader_next(reader);
		if (event && eeg_kind_is_shown(event->kind))
			put_event(&writer, event);
		eeg_for_each(link, eeg_reader_links(reader))
			put_link(&writer, link);
	} while (event && !ferror(job->out));
	put_name(&writer, "process_name", EEG_NOTES_PID, 0, EEG_NOTES_PROCESS);
	for (unsigned track = 0; track < EEG_NOTE_TRACKS; track++)
		put_name(&writer, "thread_name", EEG_NOTES_PID,
			 NOTES_TID + track, eeg_note_track_names[track]);
	eeg_give_notes(job, put_note, &writer);
	eeg_json_break_line(json);
	eeg_json_close_array(json);
	put_frames(&writer);
	eeg_json_close_object(json);
	eeg_json_end_line(json);
	eeg_reader_free(reader);
	eeg_lanes_free(&writer.lanes);
	eeg_list_free(&writer.frames);
	eeg_map_free(&writer.frame_numbers);
	eeg_map_free(&writer.stacks);
	return true;
}
