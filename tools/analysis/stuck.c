/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/analysis/stuck.h"

#include "format/process_file.h"
#include "tools/trace/gaps.h"

#define for_each_awaited(edge, stuck, thread)                     \
	for (const struct eeg_edge *edge =                        \
		     (stuck)->edges.items + (thread)->first_edge; \
	     edge < (stuck)->edges.items + (thread)->first_edge + \
			    (thread)->wait.edge_count;            \
	     edge++)

static eeg_ref process_of(const struct eeg_stuck *stuck, eeg_ref thread)
{
	return stuck->trace->threads.rows[thread].process;
}

/* A wait that ended later was waiting for whoever ended it, or for the lock's
 * holders of that moment. */
static void take_wait(struct eeg_stuck *stuck, struct eeg_stuck_thread *thread,
		      const struct eeg_segment *wait)
{
	thread->wait = *wait;
	thread->wait.edges = NULL;
	thread->first_edge = stuck->edges.count;
	eeg_for_each_edge(edge, wait)
		if (edge->kind != EEG_EDGE_READY &&
		    (eeg_edge_awaits(edge) || edge->ts >= thread->end_ts) &&
		    !stuck->trace->threads.rows[edge->track].device)
			eeg_list_add(&stuck->edges, *edge);
	if (thread->wait.resource && thread->wait.to > thread->end_ts &&
	    !(thread->wait.flags & EEG_SEGMENT_INHERITED)) {
		struct eeg_track holds =
			eeg_track_of(eeg_graph_of(stuck->trace),
				     EEG_LAYER_HOLDS, thread->wait.resource);
		const struct eeg_segment *hold;

		stuck->edges.count = thread->first_edge;
		while ((hold = eeg_track_next_in(&holds, thread->end_ts,
						 thread->wait.to + 1)))
			if (hold->edge_count &&
			    hold->edges->ts <= thread->end_ts &&
			    hold->edges->track != thread->thread)
				eeg_list_add(&stuck->edges, *hold->edges);
	}
	thread->wait.edge_count =
		(uint32_t)(stuck->edges.count - thread->first_edge);
}

static void locate(struct eeg_stuck *stuck, eeg_ref row, int64_t to_ns)
{
	struct eeg_graph *graph = eeg_graph_of(stuck->trace);
	struct eeg_track calls = eeg_track_of(graph, EEG_LAYER_CALLS, row),
			 samples = eeg_track_of(graph, EEG_LAYER_SAMPLES, row),
			 switches =
				 eeg_track_of(graph, EEG_LAYER_SWITCHES, row);
	struct eeg_stuck_thread *thread = &stuck->by_row[row];
	int64_t end = stuck->kinship->of[process_of(stuck, row)].end_ts,
		ts = to_ns && to_ns <= end ? to_ns : INT64_MAX, since;
	const struct eeg_segment *at = eeg_track_before(&calls, ts);

	if (!at || stuck->trace->threads.rows[row].device)
		return;
	*thread = (struct eeg_stuck_thread){
		row, at->site, .end_ts = EEG_MIN(ts, end),
		.has_ended = (at->flags & EEG_SEGMENT_LAST) && at->to <= ts
	};
	thread->is_in_call =
		(at->flags & (EEG_SEGMENT_WAITS | EEG_SEGMENT_OPEN)) ||
		(at->basis == EEG_BASIS_INSIDE &&
		 eeg_kind_is_call(eeg_site_call(stuck->trace, at->site)->kind));
	since = thread->has_ended ? at->to : at->from;
	if (at->flags & EEG_SEGMENT_WAITS)
		take_wait(stuck, thread, at);
	else if (at->basis == EEG_BASIS_BEFORE &&
		 (at = eeg_track_before(&calls, since)))
		thread->site = at->site;
	if (!thread->is_in_call && (at = eeg_track_before(&samples, ts)) &&
	    at->from >= since)
		thread->site = at->site;
	/* The kernel's word is all that there is of a process without the
	 * library. */
	if ((eeg_process_of(stuck->trace, row)->remarks &
	     EEG_REMARK_KERNEL_ONLY) &&
	    (at = eeg_track_before(&switches, ts)) &&
	    at->state != EEG_STATE_CPU &&
	    ((at->flags & EEG_SEGMENT_OPEN) || at->to >= ts)) {
		thread->site = at->site;
		thread->is_in_call = true;
		since = at->from;
		take_wait(stuck, thread, at);
	}
	thread->ns = EEG_MAX(thread->end_ts - since, 0);
}

static bool may_go_on(const struct eeg_stuck *stuck,
		      const struct eeg_stuck_thread *thread,
		      const bool *live_processes)
{
	bool is_any = thread->wait.flags & EEG_SEGMENT_ANY,
	     has_sure_edge = false;

	if (thread->wait.flags & EEG_SEGMENT_INHERITED && !thread->wait.channel)
		return !thread->wait.resource &&
		       live_processes[process_of(stuck, thread->thread)];
	for_each_awaited(edge, stuck, thread) {
		const struct eeg_stuck_thread *other =
			&stuck->by_row[edge->track];
		bool is_free =
			edge->kind == EEG_EDGE_AWAIT_PROCESS ?
				live_processes[process_of(stuck, edge->track)] :
				!other->is_doomed && !(other->has_ended &&
						       thread->wait.resource);

		if (eeg_is_guess(edge->evidence) ||
		    (edge->evidence == EEG_BY_OWN_POOL &&
		     thread->ns < EEG_HUNG_NS))
			continue;
		/* Any thread of a server might answer. */
		if (thread->wait.channel && !thread->wait.resource)
			is_free =
				live_processes[process_of(stuck, edge->track)];
		if (is_free == is_any)
			return is_free;
		has_sure_edge = true;
	}
	if (has_sure_edge)
		return !is_any;
	return !(thread->wait.flags & EEG_SEGMENT_PRIVATE) ||
	       live_processes[process_of(stuck, thread->thread)];
}

/* Takes every wait without a time-out to be doomed, and then frees those that a
 * free thread could end. */
static void find_doomed(struct eeg_stuck *stuck)
{
	const struct eeg_trace *trace = stuck->trace;
	bool *live_processes = eeg_alloc(trace->processes.count, sizeof(bool));
	eeg_gaps *gaps = eeg_find_gaps(trace);

	/* One that has exited keeps no one waiting, and one with a gap may have
	 * threads that we never saw. */
	for (eeg_ref row = 0; row < trace->processes.count; row++)
		live_processes[row] =
			trace->processes.rows[row].ending == EEG_ENDING_EXIT ||
			trace->processes.rows[row].ending == EEG_ENDING_EXEC ||
			gaps[row].count >
				!!trace->processes.rows[row].overwritten_calls;
	for (struct eeg_stuck_thread *thread = stuck->by_row;
	     thread < stuck->by_row + trace->threads.count; thread++) {
		thread->is_doomed = (thread->wait.flags & EEG_SEGMENT_UNTIMED);
		live_processes[process_of(stuck, thread->thread)] |=
			!thread->is_doomed && !thread->has_ended;
	}
	for (bool has_changed = true; has_changed;) {
		has_changed = false;
		for (struct eeg_stuck_thread *thread = stuck->by_row;
		     thread < stuck->by_row + trace->threads.count; thread++) {
			if (!thread->is_doomed ||
			    !may_go_on(stuck, thread, live_processes))
				continue;
			thread->is_doomed = false;
			has_changed = live_processes[process_of(
				stuck, thread->thread)] = true;
		}
	}
	eeg_gaps_free(gaps, trace);
	free(live_processes);
}

/* Of its edges, one that shows why it is doomed, or is not. */
static void find_awaited(struct eeg_stuck *stuck,
			 struct eeg_stuck_thread *thread)
{
	for_each_awaited(edge, stuck, thread) {
		struct eeg_stuck_thread *other = &stuck->by_row[edge->track];

		if (thread->awaited &&
		    (thread->awaited->is_doomed == thread->is_doomed ||
		     other->is_doomed != thread->is_doomed) &&
		    thread->awaited != thread)
			continue;
		/* Whoever once signalled it, and has gone, will not do so
		 * again. */
		if (other->has_ended && eeg_is_guess(edge->evidence))
			continue;
		other->thread = edge->track;
		thread->awaited = other;
		thread->edge = *edge;
		thread->is_guess = eeg_is_guess(edge->evidence) &&
				   !(thread->is_doomed && other->is_doomed);
	}
	/* The holder in the parent has nothing more to do with it. */
	if ((thread->wait.flags & EEG_SEGMENT_INHERITED) &&
	    !thread->wait.channel)
		thread->awaited = NULL;
}

static bool is_of_interest(const struct eeg_stuck *stuck,
			   const struct eeg_selection *selection,
			   const struct eeg_stuck_thread *thread)
{
	const struct eeg_process *process =
		eeg_process_of(stuck->trace, thread->thread);

	if (!thread->thread || thread->has_ended ||
	    !eeg_selects_process(selection, stuck->trace, process))
		return false;
	if (process->ending == EEG_ENDING_STILL_RUNNING ||
	    (selection->to_ns && thread->end_ts == selection->to_ns))
		return true;
	/* A process that exits leaves idle threads behind. */
	return process->ending == EEG_ENDING_NONE ?
		       thread->is_in_call :
		       process->ending == EEG_ENDING_EXIT &&
			       thread->wait.resource;
}

static void list_with_awaited(struct eeg_stuck *stuck,
			      struct eeg_stuck_thread *thread)
{
	for (; thread && !thread->is_listed; thread = thread->awaited) {
		thread->is_listed = true;
		eeg_list_add(&stuck->threads, thread);
		find_awaited(stuck, thread);
	}
}

static void add_cycle(struct eeg_stuck *stuck, struct eeg_stuck_thread *first)
{
	struct eeg_stuck_thread *thread = first;
	eeg_stuck_threads cycle = { 0 };
	bool is_sure = true, is_locks = true;

	do {
		is_sure &= thread->is_doomed;
		is_locks &= !thread->is_guess && thread->wait.resource &&
			    (thread->wait.flags & EEG_SEGMENT_OPEN);
		thread->unserved = 0;
		eeg_list_add(&cycle, thread);
		thread = thread->awaited;
	} while (thread && thread != first);
	/* Locks with time-outs are deadlocked too, until one of those runs out.
	 */
	is_sure |= is_locks;
	eeg_for_each(member, &cycle)
		(*member)->is_in_cycle = is_sure;
	if (is_sure) {
		eeg_list_add(&stuck->cycles, cycle);
		return;
	}
	/* One that can go on, or that is only supposed to wait for the next, is
	 * where the trail ends. */
	eeg_for_each(member, &cycle)
		if ((*member)->is_guess * 2 + !(*member)->wait.channel >
		    first->is_guess * 2 + !first->wait.channel)
			first = *member;
	first->awaited = NULL;
	eeg_list_free(&cycle);
}

/* Counts from the threads that no one awaits. What it cannot reach is in a
 * cycle. */
static void count_waiters(struct eeg_stuck *stuck)
{
	eeg_for_each(thread, &stuck->threads)
		(*thread)->waiters = (*thread)->sure_waiters =
			(*thread)->unserved = (*thread)->is_counted = 0;
	eeg_for_each(thread, &stuck->threads)
		if ((*thread)->awaited)
			(*thread)->awaited->unserved++;
	eeg_for_each(start, &stuck->threads) {
		for (struct eeg_stuck_thread *thread = *start, *next;
		     !thread->unserved && !thread->is_counted &&
		     thread->awaited;
		     thread = next) {
			next = thread->awaited;
			thread->is_counted = true;
			next->waiters += thread->waiters + 1;
			next->sure_waiters +=
				thread->is_guess && !thread->wait.channel ?
					0 :
					thread->sure_waiters + 1;
			next->longest_wait_ns =
				EEG_MAX(next->longest_wait_ns, thread->ns);
			next->unserved--;
		}
	}
}

static int compare_threads(const void *left, const void *right)
{
	const struct eeg_stuck_thread
		*a = *(struct eeg_stuck_thread *const *)left,
		*b = *(struct eeg_stuck_thread *const *)right;

	if (a->is_in_cycle != b->is_in_cycle)
		return EEG_ORDER(b->is_in_cycle, a->is_in_cycle);
	if (a->sure_waiters != b->sure_waiters)
		return EEG_ORDER(b->sure_waiters, a->sure_waiters);
	if (a->waiters != b->waiters)
		return EEG_ORDER(b->waiters, a->waiters);
	if (!a->awaited != !b->awaited)
		return EEG_ORDER(!a->awaited, !b->awaited);
	return a->ns != b->ns ? EEG_ORDER(b->ns, a->ns) :
				EEG_ORDER(a->thread, b->thread);
}

static int compare_absences(const void *left, const void *right)
{
	const struct eeg_absence *a = left, *b = right;

	return EEG_ORDER(a->waiting.items->arrival.ts,
			 b->waiting.items->arrival.ts);
}

static void add_absence(struct eeg_stuck *stuck, const eeg_members *members,
			int64_t ts)
{
	struct eeg_absence absence = { .site = members->items->arrival.site };
	struct eeg_map present = { 0 };

	eeg_for_each(member, members) {
		eeg_map_put(&present, member->process, member->arrival.ts < ts);
		if (member->arrival.ts < ts && member->end >= ts)
			eeg_list_add(&absence.waiting, *member);
	}
	for (eeg_ref row = 1;
	     absence.waiting.count && row < stuck->trace->processes.count;
	     row++) {
		if (eeg_map_get(&present, row) ||
		    !eeg_is_rank_beside(stuck->kinship, row,
					members->items->process))
			continue;
		eeg_list_add(&absence.missing, row);
		eeg_main_thread_of(stuck, row)->thread =
			stuck->kinship->of[row].main_thread;
	}
	if (absence.waiting.count)
		eeg_list_add(&stuck->absences, absence);
	eeg_map_free(&present);
}

static void find_absences(struct eeg_stuck *stuck, int64_t ts)
{
	struct eeg_track meetings =
		eeg_track_of(eeg_graph_of(stuck->trace), EEG_LAYER_MEETINGS, 0);
	eeg_members members = { 0 };

	while (eeg_next_meeting(&meetings, ts, ts, &members))
		add_absence(stuck, &members, ts);
	eeg_list_free(&members);
	eeg_list_sort(&stuck->absences, compare_absences);
}

void eeg_find_stuck(struct eeg_stuck *stuck, struct eeg_trace *trace,
		    const struct eeg_selection *selection)
{
	*stuck = (struct eeg_stuck){
		.by_row =
			eeg_alloc(trace->threads.count, sizeof(*stuck->by_row)),
		.trace = trace,
		.kinship = eeg_graph_kinship(eeg_graph_of(trace))
	};
	eeg_list_reserve(&stuck->edges, 1);
	for (eeg_ref row = 1; row < trace->threads.count; row++)
		locate(stuck, row, selection->to_ns);
	find_doomed(stuck);
	find_absences(stuck,
		      selection->to_ns ? selection->to_ns : EEG_TIME_LIMIT / 2);
	for (eeg_ref row = 1; row < trace->threads.count; row++)
		if (is_of_interest(stuck, selection, &stuck->by_row[row]))
			list_with_awaited(stuck, &stuck->by_row[row]);
	count_waiters(stuck);
	eeg_for_each(thread, &stuck->threads)
		if ((*thread)->unserved)
			add_cycle(stuck, *thread);
	count_waiters(stuck);
	eeg_list_sort(&stuck->threads, compare_threads);
	eeg_for_each(thread, &stuck->threads)
		if ((*thread)->sure_waiters && !(*thread)->awaited)
			eeg_list_add(&stuck->culprits, *thread);
}

void eeg_stuck_free(struct eeg_stuck *stuck)
{
	eeg_for_each(cycle, &stuck->cycles)
		eeg_list_free(cycle);
	eeg_for_each(absence, &stuck->absences) {
		eeg_list_free(&absence->waiting);
		eeg_list_free(&absence->missing);
	}
	eeg_list_free(&stuck->absences);
	eeg_list_free(&stuck->cycles);
	eeg_list_free(&stuck->culprits);
	eeg_list_free(&stuck->threads);
	eeg_list_free(&stuck->edges);
	free(stuck->by_row);
}
