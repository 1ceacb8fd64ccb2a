/* SPDX-License-Identifier: Apache-2.0 */
/* The layers that say how a thread ran between its calls: its switches and its
 * samples. */
#include "format/process_file.h"
#include "tools/graph/build/builder.h"

/* A major fault is reported once it has been served. */
#define FAULT_NS 1000000

struct held_switch {
	struct eeg_segment segment;
	struct eeg_edge edge;
};

static void store(struct eeg_builder *builder, eeg_ref row)
{
	if (builder->threads[row].last_switch)
		eeg_store_segment(builder->store, EEG_LAYER_SWITCHES, row,
				  builder->threads[row].last_switch);
}

static void add(struct eeg_builder *builder, eeg_ref row,
		struct held_switch next)
{
	struct held_switch *held =
		(struct held_switch *)builder->threads[row].last_switch;

	store(builder, row);
	if (held)
		next.segment.from =
			EEG_MAX(next.segment.from, held->segment.from);
	else
		held = eeg_alloc(1, sizeof(*held));
	next.segment.to = EEG_MAX(next.segment.to, next.segment.from);
	*held = next;
	held->segment.edges = &held->edge;
	builder->threads[row].last_switch = &held->segment;
}

void eeg_switches_wait(struct eeg_builder *builder, const struct eeg_wait *wait)
{
	bool is_blocked =
		eeg_site_is(builder->trace, wait->site, EEG_IS_BLOCKED);
	int64_t ready_ns =
		wait->extra ?
			(int64_t)EEG_MIN(wait->extra - 1,
					 (uint64_t)(wait->end - wait->ts)) :
			0;

	add(builder, wait->thread,
	    (struct held_switch){
		    { wait->ts, wait->end,
		      is_blocked ? ready_ns : (int64_t)wait->preemptor,
		      .edge_count = !!wait->waker.thread,
		      .site = (uint32_t)wait->site, .flags = wait->flags,
		      .state = is_blocked ? EEG_STATE_UNKNOWN : EEG_STATE_CPU,
		      .reason = is_blocked ? EEG_REASON_UNSEEN :
				wait->end <= builder->threads[wait->thread]
							.throttled_until ?
					     EEG_REASON_THROTTLED :
					     EEG_REASON_NONE },
		    { wait->end - ready_ns, wait->waker.thread,
		      wait->waker.site, EEG_EDGE_WAKE, wait->evidence } });
}

/* Perf's switches are the best account, then the library's, then schedstat's.
 */
static void add_polled(struct eeg_builder *builder,
		       const struct eeg_event *event,
		       struct eeg_segment segment)
{
	uint64_t call = eeg_call_at(builder, event->site),
		 remarks =
			 eeg_process_of(builder->trace, event->thread)->remarks;

	if (call == EEG_CALL_throttled)
		builder->threads[event->thread].throttled_until = segment.to;
	if (remarks & (call == EEG_CALL_schedstat ? EEG_REMARK_SAMPLES :
						    EEG_REMARK_SWITCHES))
		return;
	segment.flags = EEG_SEGMENT_POLLED;
	segment.amount =
		(int64_t)(uint32_t)event->result * EEG_POLLED_SHARES +
		(int64_t)(1e6 * (double)event->extra /
			  ((double)event->extra + (double)event->subject));
	segment.reason = call == EEG_CALL_throttled   ? EEG_REASON_THROTTLED :
			 call == EEG_CALL_unseen_wait ? EEG_REASON_UNSEEN :
			 call == EEG_CALL_major_faults ?
							EEG_REASON_PAGE_FAULTS :
							EEG_REASON_NONE;
	segment.state = call == EEG_CALL_unseen_wait  ? EEG_STATE_UNKNOWN :
			call == EEG_CALL_major_faults ? EEG_STATE_DISK :
							EEG_STATE_CPU;
	add(builder, event->thread, (struct held_switch){ .segment = segment });
}

void eeg_switches_feed(struct eeg_builder *builder,
		       const struct eeg_event *event)
{
	struct eeg_segment segment = { event->ts, event->ts + event->dur,
				       .site = (uint32_t)event->site,
				       .state = EEG_STATE_CPU };
	struct eeg_segment *last = builder->threads[event->thread].last_switch;

	if (eeg_call_at(builder, event->site) == EEG_CALL_page_fault) {
		if (last && last->state == EEG_STATE_UNKNOWN &&
		    event->ts - last->to < FAULT_NS) {
			last->state = EEG_STATE_DISK;
			last->site = segment.site;
			last->edge_count = 0;
			last->reason = EEG_REASON_NONE;
		}
	} else if (event->kind == EEG_KIND_SAMPLE) {
		segment.amount = (int64_t)event->subject;
		eeg_store_segment(builder->store, EEG_LAYER_SAMPLES,
				  event->thread, &segment);
	} else if (event->kind == EEG_KIND_INTERRUPT) {
		segment.flags = EEG_SEGMENT_INTERRUPT;
		segment.amount =
			(int64_t)builder->trace->sites.rows[event->site].name;
		add(builder, event->thread,
		    (struct held_switch){ .segment = segment });
	} else if (event->kind == EEG_KIND_SCHEDULE && event->extra) {
		add_polled(builder, event, segment);
	}
}

void eeg_switches_finish(struct eeg_builder *builder)
{
	for (eeg_ref row = 0; row < builder->trace->threads.count; row++) {
		store(builder, row);
		free(builder->threads[row].last_switch);
	}
}
