/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/analysis/stall.h"

#include "tools/analysis/stacks.h"

/* A thread that runs for this part of the time is at work. */
#define WORK_DIVISOR 20
#define HISTORY_SEGMENTS 4096

#define for_each_thread_of(thread, stuck, kin)                          \
	for (const eeg_ref *thread =                                    \
		     (stuck)->kinship->threads + (kin)->first_thread;   \
	     thread < (stuck)->kinship->threads + (kin)->first_thread + \
			      (kin)->thread_count;                      \
	     thread++)

static eeg_ref stack_at(const struct eeg_trace *trace, eeg_ref site)
{
	return trace->sites.rows[site].stack;
}

static uint64_t line_at(const struct eeg_trace *trace, eeg_ref site)
{
	return eeg_own_frame_key(trace, stack_at(trace, site), true);
}

static bool is_blocked(const struct eeg_stuck_thread *thread)
{
	return (thread->wait.flags & EEG_SEGMENT_UNTIMED) &&
	       thread->ns >= EEG_HUNG_NS;
}

/* It awaits nothing from outside its process, and any sleep in the user's code
 * is a heartbeat's. */
static bool is_idle(const struct eeg_stuck *stuck,
		    const struct eeg_stuck_thread *thread, int64_t since)
{
	struct eeg_trace *trace = stuck->trace;
	struct eeg_track calls = eeg_track_of(eeg_graph_of(trace),
					      EEG_LAYER_CALLS, thread->thread);
	const struct eeg_segment *segment;
	int64_t working_ns = 0;

	while ((segment = eeg_track_next_in(&calls, since, thread->end_ts))) {
		enum eeg_kind kind = eeg_site_call(trace, segment->site)->kind;

		if (!(segment->flags & EEG_SEGMENT_WAITS) ||
		    (kind != EEG_KIND_SLEEP && kind != EEG_KIND_WAIT &&
		     kind != EEG_KIND_JOIN && kind != EEG_KIND_LOCK))
			working_ns +=
				segment->to - EEG_MAX(segment->from, since);
	}
	return thread->has_ended ||
	       (working_ns <= (thread->end_ts - since) / WORK_DIVISOR &&
		(is_blocked(thread) || thread->end_ts - thread->ns > since ||
		 !eeg_has_own_source(trace, stack_at(trace, thread->site))));
}

/* What ended its latest earlier wait at that line, or a blank. */
static struct eeg_edge last_wake(struct eeg_trace *trace,
				 const struct eeg_stuck_thread *thread)
{
	struct eeg_track calls = eeg_track_of(eeg_graph_of(trace),
					      EEG_LAYER_CALLS, thread->thread);
	uint64_t line = line_at(trace, thread->site);
	const struct eeg_segment *segment;
	int64_t ts = thread->wait.from;

	for (int i = 0;
	     i < HISTORY_SEGMENTS && (segment = eeg_track_before(&calls, ts));
	     i++) {
		const struct eeg_edge *edge = eeg_main_edge(segment);

		if (edge && !eeg_edge_awaits(edge) &&
		    edge->kind != EEG_EDGE_START &&
		    line_at(trace, segment->site) == line)
			return *edge;
		ts = segment->from;
	}
	return (struct eeg_edge){ 0 };
}

/* No wait for a lock is meant to last. Of the rest, the latest says most. */
static bool says_more(const struct eeg_stuck_thread *a,
		      const struct eeg_stuck_thread *b)
{
	return (a->wait.flags ^ b->wait.flags) & EEG_SEGMENT_LIKE_LOCK ?
		       a->wait.flags & EEG_SEGMENT_LIKE_LOCK :
		       a->ns < b->ns;
}

static const struct eeg_stuck_thread *
last_to_block(const struct eeg_stuck *stuck, const struct eeg_kin *kin)
{
	const struct eeg_stuck_thread *last = NULL;

	for_each_thread_of(row, stuck, kin)
	{
		const struct eeg_stuck_thread *thread = &stuck->by_row[*row];

		if (is_blocked(thread) &&
		    (thread->wait.flags & EEG_SEGMENT_PRIVATE) &&
		    eeg_site_call(stuck->trace, thread->site)->kind ==
			    EEG_KIND_WAIT &&
		    (!last || says_more(thread, last)) &&
		    eeg_has_own_source(stuck->trace,
				       stack_at(stuck->trace, thread->site)))
			last = thread;
	}
	return last;
}

/* A deadlock's threads may each wait in another function. */
static bool wait_alike(const struct eeg_trace *trace,
		       const struct eeg_stuck_thread *a,
		       const struct eeg_stuck_thread *b)
{
	return (a->wait.flags & b->wait.flags & EEG_SEGMENT_LIKE_LOCK) ||
	       line_at(trace, a->site) == line_at(trace, b->site);
}

struct eeg_stall eeg_find_stall(const struct eeg_stuck *stuck, eeg_ref thread)
{
	struct eeg_trace *trace = stuck->trace;
	const struct eeg_stuck_thread *end = &stuck->by_row[thread], *waker;
	struct eeg_stall stall = { 0 }, none = { 0 };
	struct eeg_edge wake = { 0 };
	const struct eeg_kin *kin;

	end = eeg_last_awaited(stuck, end);
	kin = &stuck->kinship->of[trace->threads.rows[end->thread].process];
	if (!is_blocked(end) || !(stall.thread = last_to_block(stuck, kin)))
		return none;
	for_each_thread_of(row, stuck, kin)
	{
		const struct eeg_stuck_thread *other = &stuck->by_row[*row];
		struct eeg_edge edge;

		if (other->thread &&
		    !is_idle(stuck, other, stall.thread->wait.from))
			return none;
		if (!is_blocked(other) ||
		    !wait_alike(trace, other, stall.thread))
			continue;
		stall.threads++;
		edge = last_wake(trace, other);
		wake = edge.track && (!wake.track || edge.ts > wake.ts) ? edge :
									  wake;
	}
	waker = &stuck->by_row[wake.track];
	if (wake.track && !waker->has_ended && !is_blocked(waker))
		return none;
	if (stall.thread->wait.flags & EEG_SEGMENT_LIKE_LOCK)
		return stall;
	stall.waker = waker;
	stall.waker_site = wake.site;
	/* With no such history, it may be meant to wait for ever. */
	return wake.track ? stall : none;
}
