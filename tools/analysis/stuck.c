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
	    !(wait->edge_count && eeg_edge_awaits(wait->edges) &&
	      stuck->interrupted_ts) &&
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
	if (!thread->is_in_call &&
	    (eeg_process_of(stuck->trace, row)->remarks &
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

struct outlook {
	bool *live_processes;
	bool counts_on_bystanders;
};

static bool can_serve(const struct eeg_stuck *stuck,
		      const struct outlook *outlook,
		      const struct eeg_stuck_thread *thread,
		      const struct eeg_edge *edge)
{
	const struct eeg_stuck_thread *other = &stuck->by_row[edge->track];
	bool is_live = outlook->live_processes[process_of(stuck, edge->track)],
	     is_transfer = thread->wait.channel && !thread->wait.resource;

	if (edge->kind != EEG_EDGE_AWAIT_PROCESS && !thread->wait.channel &&
	    !eeg_site_is(stuck->trace, edge->site, EEG_IS_EXIT))
		return !other->is_blocked &&
		       !(other->has_ended && thread->wait.resource);
	/* Any thread of a server might answer. */
	if (outlook->counts_on_bystanders || other->has_ended ||
	    (is_transfer &&
	     stuck->trace->channels.rows[thread->wait.channel].type !=
		     EEG_CHANNEL_PIPE &&
	     !(thread->wait.flags & EEG_SEGMENT_FOR_ROOM)))
		return is_live;
	return !other->is_blocked;
}

static bool may_go_on(const struct eeg_stuck *stuck,
		      const struct outlook *outlook,
		      const struct eeg_stuck_thread *thread)
{
	bool is_any = thread->wait.flags & EEG_SEGMENT_ANY,
	     has_sure_edge = false,
	     is_live =
		     outlook->live_processes[process_of(stuck, thread->thread)];

	if (thread->wait.flags & EEG_SEGMENT_INHERITED && !thread->wait.channel)
		return !thread->wait.resource && is_live;
	for_each_awaited(edge, stuck, thread) {
		if ((eeg_is_guess(edge->evidence) &&
		     ((edge->evidence != EEG_BY_LAST_TAKER &&
		       edge->evidence != EEG_BY_INHERITED_FILE) ||
		      outlook->counts_on_bystanders)) ||
		    (edge->evidence == EEG_BY_OWN_POOL &&
		     thread->ns < EEG_HUNG_NS))
			continue;
		if (can_serve(stuck, outlook, thread, edge) == is_any)
			return is_any;
		has_sure_edge = true;
	}
	if (has_sure_edge)
		return !is_any;
	return !(thread->wait.flags & EEG_SEGMENT_PRIVATE) || is_live;
}

#define for_each_thread(thread, stuck)                                 \
	for (struct eeg_stuck_thread *thread = (stuck)->by_row;        \
	     thread < (stuck)->by_row + (stuck)->trace->threads.count; \
	     thread++)

static bool has_left(const struct eeg_stuck *stuck, eeg_ref process)
{
	uint64_t ending = stuck->trace->processes.rows[process].ending;

	return (ending == EEG_ENDING_EXIT || ending == EEG_ENDING_EXEC) &&
	       (!stuck->to_ns ||
		stuck->kinship->of[process].end_ts < stuck->to_ns);
}

/* Takes every wait without a time-out to be blocked for good, and then frees
 * those that a free thread could end. */
static void find_blocked(struct eeg_stuck *stuck, const eeg_gaps *gaps,
			 bool counts_on_bystanders)
{
	const struct eeg_trace *trace = stuck->trace;
	struct outlook outlook = { eeg_alloc(trace->processes.count,
					     sizeof(bool)),
				   counts_on_bystanders };
	bool *live = outlook.live_processes;

	/* One that has exited keeps no one waiting, and one with a gap may have
	 * threads that we never saw. */
	for (eeg_ref row = 0; row < trace->processes.count; row++)
		live[row] =
			has_left(stuck, row) ||
			gaps[row].count >
				!!trace->processes.rows[row].overwritten_calls;
	for_each_thread(thread, stuck) thread->is_blocked =
		(thread->wait.flags & EEG_SEGMENT_UNTIMED) &&
		(counts_on_bystanders || thread->is_doomed ||
		 !has_left(stuck, process_of(stuck, thread->thread)));
	for_each_thread(thread, stuck)
		live[process_of(stuck, thread->thread)] |=
		!thread->is_blocked && !thread->has_ended;
	for (bool has_changed = true; has_changed;) {
		has_changed = false;
		for_each_thread(thread, stuck)
		{
			if (!thread->is_blocked ||
			    !may_go_on(stuck, &outlook, thread))
				continue;
			thread->is_blocked = false;
			has_changed = live[process_of(stuck, thread->thread)] =
				true;
		}
	}
	free(live);
}

static void find_doomed(struct eeg_stuck *stuck)
{
	eeg_gaps *gaps = eeg_find_gaps(stuck->trace);

	find_blocked(stuck, gaps, true);
	for_each_thread(thread, stuck) thread->is_doomed = thread->is_blocked;
	find_blocked(stuck, gaps, false);
	for_each_thread(thread, stuck) thread->is_stalled =
		thread->is_blocked || thread->is_doomed;
	eeg_gaps_free(gaps, stuck->trace);
}

static bool fare_alike(const struct eeg_stuck_thread *a,
		       const struct eeg_stuck_thread *b)
{
	return a->is_doomed == b->is_doomed && a->is_stalled == b->is_stalled;
}

/* Of its edges, one that shows why it is doomed, or is not. */
static void find_awaited(struct eeg_stuck *stuck,
			 struct eeg_stuck_thread *thread)
{
	for_each_awaited(edge, stuck, thread) {
		struct eeg_stuck_thread *other = &stuck->by_row[edge->track];

		if (thread->awaited &&
		    (fare_alike(thread->awaited, thread) ||
		     !fare_alike(other, thread)) &&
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
	    (stuck->to_ns && thread->end_ts == stuck->to_ns))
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

/* None of them died sooner, or the next would have been woken. */
int64_t eeg_cycle_ns(const eeg_stuck_threads *cycle)
{
	int64_t since = INT64_MIN, until = INT64_MIN;

	eeg_for_each(member, cycle) {
		since = EEG_MAX(since, (*member)->wait.from);
		until = EEG_MAX(until, (*member)->end_ts);
	}
	return until - since;
}

bool eeg_cycle_is_presumed(const eeg_stuck_threads *cycle)
{
	bool is_sure = true, is_locks = true;

	/* Locks with time-outs are deadlocked too, until one of those runs out.
	 */
	eeg_for_each(member, cycle) {
		is_sure &= (*member)->is_doomed;
		is_locks &= !(*member)->is_guess && (*member)->wait.resource &&
			    ((*member)->wait.flags & EEG_SEGMENT_OPEN);
	}
	return !is_sure && !is_locks;
}

/* Threads that only wait for each other's input are idle. A process of one
 * thread leaves no sign of how long it waited before it was killed. */
static bool has_stalled(const struct eeg_stuck *stuck,
			const eeg_stuck_threads *cycle)
{
	bool is_idle = true, is_alone = true;

	eeg_for_each(member, cycle) {
		const struct eeg_segment *wait = &(*member)->wait;

		if (!(*member)->is_stalled)
			return false;
		is_alone &=
			stuck->kinship->of[process_of(stuck, (*member)->thread)]
					.thread_count == 1 &&
			eeg_process_of(stuck->trace, (*member)->thread)
					->ending == EEG_ENDING_NONE;
		is_idle &= wait->channel && !wait->resource &&
			   !(wait->flags & EEG_SEGMENT_FOR_ROOM);
	}
	return !is_idle && (is_alone || eeg_cycle_ns(cycle) >= EEG_HUNG_NS);
}

static void add_cycle(struct eeg_stuck *stuck, struct eeg_stuck_thread *first)
{
	struct eeg_stuck_thread *thread = first;
	eeg_stuck_threads cycle = { 0 };
	bool is_sure;

	do {
		thread->unserved = 0;
		eeg_list_add(&cycle, thread);
		thread = thread->awaited;
	} while (thread && thread != first);
	is_sure = !eeg_cycle_is_presumed(&cycle) || has_stalled(stuck, &cycle);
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
	/* A transport's idle threads can outnumber those in a collective. */
	if (a->is_absent != b->is_absent)
		return EEG_ORDER(b->is_absent, a->is_absent);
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
		eeg_main_thread_of(stuck, row)->is_absent = true;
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

static void look(struct eeg_stuck *stuck, struct eeg_trace *trace,
		 const struct eeg_selection *selection, int64_t interrupted_ts)
{
	*stuck = (struct eeg_stuck){
		.by_row =
			eeg_alloc(trace->threads.count, sizeof(*stuck->by_row)),
		.interrupted_ts = interrupted_ts,
		.to_ns = interrupted_ts ? interrupted_ts : selection->to_ns,
		.trace = trace,
		.kinship = eeg_graph_kinship(eeg_graph_of(trace))
	};
	eeg_list_reserve(&stuck->edges, 1);
	for (eeg_ref row = 1; row < trace->threads.count; row++)
		locate(stuck, row, stuck->to_ns);
	find_doomed(stuck);
	find_absences(stuck, stuck->to_ns ? stuck->to_ns : EEG_TIME_LIMIT / 2);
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

/* Of the waits that were cut short together, last, when the first was; or 0. */
static int64_t find_interruption(struct eeg_trace *trace)
{
	struct eeg_track waits =
		eeg_track_of(eeg_graph_of(trace), EEG_LAYER_INTERRUPTIONS, 0);
	const struct eeg_segment *wait;
	int64_t ts = 0;

	while ((wait = eeg_track_next(&waits)))
		ts = wait->from < ts ? ts : wait->to;
	return ts;
}

static bool shows_hang(const struct eeg_stuck *stuck)
{
	eeg_for_each(thread, &stuck->threads)
		if ((*thread)->is_doomed)
			return true;
	return stuck->cycles.count;
}

void eeg_find_stuck(struct eeg_stuck *stuck, struct eeg_trace *trace,
		    const struct eeg_selection *selection)
{
	int64_t ts = selection->to_ns ? 0 : find_interruption(trace);

	if (ts > selection->from_ns) {
		look(stuck, trace, selection, ts - 1);
		if (shows_hang(stuck))
			return;
		eeg_stuck_free(stuck);
	}
	look(stuck, trace, selection, 0);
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
