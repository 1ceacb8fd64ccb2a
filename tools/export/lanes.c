/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/export/lanes.h"

#include <inttypes.h>

#include "tools/render/words.h"
#include "tools/trace/frames.h"

#define LANES_TRIED_MAX 1024

static uint32_t free_number(struct eeg_lanes *lanes, uint64_t wanted,
			    bool is_pid)
{
	if (!wanted || wanted >= EEG_NOTES_PID ||
	    eeg_map_get(&lanes->taken, 2 * wanted + is_pid))
		wanted = EEG_NOTES_PID + ++lanes->made_up;
	eeg_map_put(&lanes->taken, 2 * wanted + is_pid, 1);
	return (uint32_t)wanted;
}

static void meet_process(struct eeg_lanes *lanes, eeg_ref row)
{
	const struct eeg_process *process = &lanes->trace->processes.rows[row];
	char *name;

	if (eeg_map_get(&lanes->pids, row))
		return;
	eeg_map_put(&lanes->pids, row, free_number(lanes, process->pid, true));
	name = eeg_format("%s (pid %" PRIu64 " on %s)",
			  eeg_string(lanes->trace, process->name), process->pid,
			  eeg_host_name(lanes->trace, process->host));
	lanes->add_process(lanes, row, name);
	free(name);
}

static uint32_t add_lane(struct eeg_lanes *lanes, eeg_ref row,
			 enum eeg_lane_type type, bool is_first)
{
	const struct eeg_thread *thread = &lanes->trace->threads.rows[row];
	char *name;

	meet_process(lanes, thread->process);
	if (!lanes->all.count)
		eeg_list_add(&lanes->all, (struct eeg_export_lane){ 0 });
	eeg_list_add(&lanes->all,
		     (struct eeg_export_lane){
			     row, type,
			     .tid = free_number(lanes,
						is_first && !thread->device ?
							thread->tid :
							0,
						false) });
	if (thread->device)
		name = eeg_format("%s, queue %" PRIu64,
				  eeg_string(lanes->trace, thread->device),
				  thread->queue);
	else
		name = eeg_format(
			is_first ? "%s" : "%s %" PRIu64 ", %s",
			eeg_string(lanes->trace, thread->name), thread->tid,
			type == EEG_LANE_KERNEL ? "off its CPU" : "alongside");
	lanes->add_lane(lanes, (uint32_t)lanes->all.count - 1, name);
	free(name);
	return (uint32_t)lanes->all.count - 1;
}

uint32_t eeg_first_lane(struct eeg_lanes *lanes, eeg_ref thread)
{
	if (!eeg_map_get(&lanes->first_lanes, thread))
		eeg_map_put(&lanes->first_lanes, thread,
			    add_lane(lanes, thread, EEG_LANE_OWN, true));
	return (uint32_t)eeg_map_get(&lanes->first_lanes, thread);
}

static bool fits(struct eeg_export_lane *lane, const struct eeg_event *event)
{
	while (lane->ends.count && *eeg_list_last(&lane->ends) <= event->ts)
		lane->ends.count--;
	return !lane->ends.count ||
	       (lane->type != EEG_LANE_BESIDE &&
		event->ts + event->dur <= *eeg_list_last(&lane->ends));
}

uint32_t eeg_lane_for(struct eeg_lanes *lanes, const struct eeg_event *event)
{
	enum eeg_lane_type type =
		event->kind == EEG_KIND_ASYNC ? EEG_LANE_BESIDE :
		eeg_kind_is_kernels(event->kind) && event->dur ?
						EEG_LANE_KERNEL :
						EEG_LANE_OWN;
	uint32_t first = eeg_first_lane(lanes, event->thread), lane = first;

	for (int tries = 0; lanes->all.items[lane].type != type ||
			    !fits(&lanes->all.items[lane], event);
	     tries++) {
		uint32_t next = lanes->all.items[lane].next;

		if (!next || tries == LANES_TRIED_MAX) {
			next = add_lane(lanes, event->thread, type, false);
			lanes->all.items[next].next =
				lanes->all.items[lane].next;
			lanes->all.items[lane].next = next;
		}
		lane = next;
	}
	eeg_list_add(&lanes->all.items[lane].ends, event->ts + event->dur);
	return lane;
}

int64_t eeg_arrival_ts(const struct eeg_trace *trace,
		       const struct eeg_link *link)
{
	bool reaches_start =
		link->type == EEG_LINK_LAUNCH ||
		eeg_site_is(trace, link->from.site, EEG_IS_HANDS_OFF);

	return link->from.ts +
	       EEG_MAX(link->delay_ns + (reaches_start ? 1 : -1), 0);
}

const char *eeg_stack_text(struct eeg_lanes *lanes, eeg_ref stack)
{
	struct eeg_frame_walk walk = { .trace = lanes->trace, .stack = stack };
	size_t size;
	FILE *out;

	while (lanes->stack_texts.count <= stack)
		eeg_list_add(&lanes->stack_texts, NULL);
	if (lanes->stack_texts.items[stack])
		return lanes->stack_texts.items[stack];
	out = eeg_open_text(&lanes->stack_texts.items[stack], &size);
	while (eeg_frame_next(&walk)) {
		fprintf(out, "%s%s", walk.count > 1 ? " < " : "",
			walk.function);
		if (walk.line)
			fprintf(out, " (%s:%" PRIu64 ")",
				eeg_leaf_name(walk.file), (uint64_t)walk.line);
	}
	fclose(out);
	return lanes->stack_texts.items[stack];
}

void eeg_lanes_free(struct eeg_lanes *lanes)
{
	eeg_for_each(text, &lanes->stack_texts)
		free(*text);
	eeg_list_free(&lanes->stack_texts);
	eeg_for_each(lane, &lanes->all)
		eeg_list_free(&lane->ends);
	eeg_list_free(&lanes->all);
	eeg_map_free(&lanes->first_lanes);
	eeg_map_free(&lanes->pids);
	eeg_map_free(&lanes->taken);
}
