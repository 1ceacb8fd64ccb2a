/* SPDX-License-Identifier: Apache-2.0 */
/* Chrome's trace event format, in JSON. */
#include <inttypes.h>

#include "format/checksum.h"
#include "tools/export/exporters.h"
#include "tools/export/lanes.h"
#include "tools/render/event.h"
#include "tools/render/json.h"
#include "tools/trace/frames.h"

struct frame {
	eeg_ref function;
	eeg_ref module;
	uint64_t caller; /* these are numbered from 1 */
};

struct writer {
	struct eeg_lanes lanes; /* first, for its functions */
	struct eeg_trace *trace;
	FILE *out;
	uint64_t objects, flows;
	EEG_LIST(struct frame) frames;
	struct eeg_map frame_numbers;
	struct eeg_map stacks;
};

static void begin(struct writer *writer, char phase, const char *name,
		  uint64_t pid, uint64_t tid)
{
	eeg_put_field(writer->out, writer->objects++ ? ",\n{" : "\n{", "name",
		      name);
	fprintf(writer->out,
		",\"ph\":\"%c\",\"pid\":%" PRIu64 ",\"tid\":%" PRIu64, phase,
		pid, tid);
}

static void put_time(FILE *out, const char *name, int64_t ns)
{
	ns = EEG_MAX(ns, 0);
	fprintf(out, ",\"%s\":%" PRId64 ".%03d", name, ns / 1000,
		(int)(ns % 1000));
}

static void begin_on(struct writer *writer, uint32_t lane, char phase,
		     const char *name, int64_t ts)
{
	begin(writer, phase, name, eeg_lane_pid(&writer->lanes, lane),
	      writer->lanes.all.items[lane].tid);
	put_time(writer->out, "ts", ts);
}

static void put_name(struct writer *writer, const char *what, uint64_t pid,
		     uint64_t tid, const char *name)
{
	begin(writer, 'M', what, pid, tid);
	eeg_put_field(writer->out, ",\"args\":{", "name", name);
	fputs("}}", writer->out);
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

static void put_event(struct writer *writer, const struct eeg_event *event)
{
	uint64_t frame =
		frame_of(writer, writer->trace->sites.rows[event->site].stack);

	begin_on(writer, eeg_lane_for(&writer->lanes, event), 'X',
		 eeg_site_name(writer->trace, event->site), event->ts);
	put_time(writer->out, "dur", event->dur);
	if (frame)
		fprintf(writer->out, ",\"sf\":%" PRIu64, frame);
	fprintf(writer->out, ",\"cat\":\"%s\",\"args\":{\"id\":%" PRIu64,
		eeg_kind_name(event->kind), event->id);
	eeg_put_args(writer->out, writer->trace, event, true);
	fputs("}}", writer->out);
}

static bool reaches_start(const struct eeg_trace *trace,
			  const struct eeg_link *link)
{
	uint64_t call = trace->sites.rows[link->from.site].call;

	return link->type == EEG_LINK_LAUNCH ||
	       eeg_call_is(call, EEG_IS_HANDS_OFF);
}

/* Each end binds to the slice that encloses it, and a slice does not enclose
 * its own end. */
static void put_link(struct writer *writer, const struct eeg_link *link)
{
	const char *name = eeg_link_name(link->type);
	bool steps_back = link->delay_ns && !reaches_start(writer->trace, link);

	writer->flows++;
	begin_on(writer, eeg_first_lane(&writer->lanes, link->from.thread), 's',
		 name, link->from.ts);
	fprintf(writer->out, ",\"cat\":\"%s\",\"id\":%" PRIu64 "}", name,
		writer->flows);
	begin_on(writer, eeg_first_lane(&writer->lanes, link->to_thread), 'f',
		 name, link->from.ts + link->delay_ns - steps_back);
	fprintf(writer->out, ",\"cat\":\"%s\",\"id\":%" PRIu64 ",\"bp\":\"e\"}",
		name, writer->flows);
}

static void put_frames(const struct writer *writer)
{
	for (size_t i = 0; i < writer->frames.count; i++) {
		const struct frame *frame = &writer->frames.items[i];

		fprintf(writer->out, "%s\n\"%zu\":", i ? "," : "", i + 1);
		eeg_put_field(writer->out, "{", "name",
			      eeg_string(writer->trace, frame->function));
		eeg_put_field(writer->out, ",", "category",
			      eeg_string(writer->trace, frame->module));
		fprintf(writer->out,
			frame->caller ? ",\"parent\":\"%" PRIu64 "\"}" : "}",
			frame->caller);
	}
}

bool eeg_export_chrome(const struct eeg_export *job)
{
	struct writer writer = { .lanes = { .trace = job->trace,
					    .add_process = add_process,
					    .add_lane = add_lane },
				 .trace = job->trace,
				 .out = job->out };
	struct eeg_reader *reader = eeg_reader_new(job->trace, job->selection);
	const struct eeg_event *event;

	fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", job->out);
	do {
		event = eeg_reader_next(reader);
		if (event && eeg_kind_is_shown(event->kind))
			put_event(&writer, event);
		eeg_for_each(link, eeg_reader_links(reader))
			put_link(&writer, link);
	} while (event && !ferror(job->out));
	fputs("\n],\"stackFrames\":{", job->out);
	put_frames(&writer);
	fputs("\n}}\n", job->out);
	eeg_reader_free(reader);
	eeg_lanes_free(&writer.lanes);
	eeg_list_free(&writer.frames);
	eeg_map_free(&writer.frame_numbers);
	eeg_map_free(&writer.stacks);
	return true;
}
