/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Node's timers. What its loop does in its phase for timers is one turn, whose
 * await was any of those that had just fallen due:
 *
 *   |set 200 ms| . . . . . . . . . . . . |-- poll --|== under RunTimers ==|--
 * poll --
 *
 * No event says which of them ran, or was cancelled. So the turn has an edge
 * for each, and a walk chooses.
 */
#include <string.h>

#include "tools/graph/build/builder.h"
#include "tools/trace/frames.h"

/* The loop's clock counts whole milliseconds. */
#define STEP_NS 1000000
#define CANDIDATES_MAX 8

struct eeg_timers {
	eeg_heap
		by_due; /* the tie is when it was set, and the owner its site */
	eeg_edges edges; /* of the turn, if it is in one */
	int64_t turn_ts;
	int64_t polled_ts;
	bool is_in_phase;
};

static bool is_in_phase(struct eeg_builder *builder, eeg_ref site)
{
	struct eeg_frame_walk walk = {
		.trace = builder->trace,
		.stack = builder->trace->sites.rows[site].stack
	};
	uint64_t verdict = eeg_map_get(&builder->timer_sites, site);

	while (!verdict && eeg_frame_next(&walk))
		if (strstr(walk.function, "Environment::RunTimers") ||
		    (!strcmp(walk.function, "processTimers") &&
		     !strcmp(walk.file, "node:internal/timers")))
			verdict = 2;
	eeg_map_put(&builder->timer_sites, site, EEG_MAX(verdict, 1));
	return verdict == 2;
}

static void add_candidate(struct eeg_timers *timers,
			  const struct eeg_event *event,
			  const struct eeg_heap_item *timer)
{
	uint32_t thread = (uint32_t)event->thread,
		 site = (uint32_t)(uintptr_t)timer->owner;
	int64_t set_ts = (int64_t)timer->tie,
		due_ts = EEG_MIN(timer->key, event->ts);
	for (size_t i = 1; i < timers->edges.count; i += 2)
		if (timers->edges.items[i].site == site &&
		    set_ts - timers->edges.items[i].ts < STEP_NS)
			return;
	if (timers->edges.count == 2 * CANDIDATES_MAX)
		return;
	eeg_list_add(&timers->edges,
		     (struct eeg_edge){ due_ts, thread, 0, EEG_EDGE_READY,
					EEG_BY_LATEST_EVENT });
	eeg_list_add(&timers->edges,
		     (struct eeg_edge){ set_ts, thread, site, EEG_EDGE_START,
					EEG_BY_LATEST_EVENT });
}

/* Those that are due before `ts`. They are candidates if there is an event. */
static void take_due(struct eeg_timers *timers, int64_t ts,
		     const struct eeg_event *event)
{
	while (timers->by_due.count && timers->by_due.items->key < ts) {
		if (event)
			add_candidate(timers, event, timers->by_due.items);
		eeg_heap_pop(&timers->by_due);
	}
}

static void end_turn(struct eeg_builder *builder, eeg_ref thread, int64_t ts)
{
	struct eeg_timers *timers = builder->threads[thread].timers;

	if (timers->edges.count)
		eeg_store_segment(
			builder->store, EEG_LAYER_TURNS, thread,
			&(struct eeg_segment){
				timers->turn_ts, EEG_MAX(ts, timers->turn_ts),
				.edges = timers->edges.items,
				.edge_count = (uint32_t)timers->edges.count,
				.flags = EEG_SEGMENT_ANY | EEG_SEGMENT_LAST,
				.state = EEG_STATE_SLEEP });
	timers->edges.count = 0;
	timers->is_in_phase = false;
}

void eeg_timers_feed(struct eeg_builder *builder, const struct eeg_event *event)
{
	struct eeg_timers **own = &builder->threads[event->thread].timers,
			  *timers;
	bool sets = event->kind == EEG_KIND_TASK &&
		    eeg_call_at(builder, event->site) == EEG_CALL_timer_set;

	if (!*own && !sets)
		return;
	timers = *own = *own ? *own : eeg_alloc(1, sizeof(**own));
	if (event->kind == EEG_KIND_POLL &&
	    !is_in_phase(builder, event->site)) {
		end_turn(builder, event->thread, event->ts);
		take_due(timers, timers->polled_ts - STEP_NS, NULL);
		timers->polled_ts = event->ts + event->dur;
	} else if (!timers->is_in_phase && eeg_kind_is_call(event->kind) &&
		   is_in_phase(builder, event->site)) {
		timers->is_in_phase = true;
		timers->turn_ts = event->ts;
		take_due(timers, event->ts + STEP_NS, event);
		if (timers->edges.count)
			eeg_track_cut(builder, event);
	}
	if (sets)
		eeg_heap_push(&timers->by_due,
			      (struct eeg_heap_item){
				      event->ts + event->result,
				      (uint64_t)event->ts,
				      (void *)(uintptr_t)event->site });
}

void eeg_timers_finish(struct eeg_builder *builder, eeg_ref thread)
{
	struct eeg_timers *timers = builder->threads[thread].timers;

	if (!timers)
		return;
	end_turn(builder, thread, builder->threads[thread].last.ts);
	eeg_list_free(&timers->by_due);
	eeg_list_free(&timers->edges);
	free(timers);
}
