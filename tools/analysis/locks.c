/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/analysis/locks.h"

#include "tools/analysis/stacks.h"

static struct eeg_lock_user *add_use(eeg_lock_users *users,
				     struct eeg_map *indexes,
				     const struct eeg_segment *use, int64_t ns)
{
	struct eeg_lock_user *user = eeg_list_entry(
		users, indexes, use->site,
		(struct eeg_lock_user){ .site = use->site,
					.thread = use->edges->track });

	if (ns > user->max_ns) {
		user->max_ns = ns;
		user->thread = use->edges->track;
	}
	user->count++;
	user->total_ns += ns;
	return user;
}

static void add_waits(struct eeg_lock *lock, struct eeg_trace *trace,
		      const struct eeg_selection *selection, int64_t from,
		      int64_t to)
{
	struct eeg_track waits = eeg_track_of(eeg_graph_of(trace),
					      EEG_LAYER_WAITS, lock->resource);
	const struct eeg_segment *wait;
	struct eeg_map indexes = { 0 };

	while ((wait = eeg_track_next_in(&waits, from, to))) {
		int64_t ns = EEG_MIN(wait->to, to) - wait->from;

		if (!wait->edge_count ||
		    !eeg_selects_process(
			    selection, trace,
			    eeg_process_of(trace, wait->edges->track)))
			continue;
		lock->waits++;
		lock->time_outs +=
			(wait->flags & EEG_SEGMENT_TIMED_OUT) && wait->to < to;
		lock->unfinished +=
			(wait->flags & EEG_SEGMENT_OPEN) || wait->to >= to;
		lock->wait_ns += ns;
		if (ns >= lock->max_wait_ns) {
			lock->max_wait_ns = ns;
			lock->max_wait_ts = wait->from;
			lock->max_wait_thread = wait->edges->track;
		}
		add_use(&lock->waiters, &indexes, wait, ns);
	}
	eeg_map_free(&indexes);
}

static void add_holds(struct eeg_lock *lock, struct eeg_graph *graph,
		      int64_t from, int64_t to)
{
	struct eeg_track holds =
		eeg_track_of(graph, EEG_LAYER_HOLDS, lock->resource);
	const struct eeg_segment *hold;
	struct eeg_map indexes = { 0 };

	while ((hold = eeg_track_next_in(&holds, from, to))) {
		struct eeg_lock_user *holder =
			hold->edge_count ?
				add_use(&lock->holders, &indexes, hold,
					EEG_MIN(hold->to, to) -
						hold->edges->ts) :
				NULL;

		if (!holder)
			continue;
		holder->blamed_ns = EEG_MIN(holder->blamed_ns + hold->amount,
					    lock->wait_ns);
		holder->is_lower_bound |= hold->flags & EEG_SEGMENT_LOWER_BOUND;
	}
	eeg_map_free(&indexes);
}

static int compare_users(const void *left, const void *right)
{
	const struct eeg_lock_user *a = left, *b = right;

	return a->blamed_ns != b->blamed_ns ?
		       EEG_ORDER(b->blamed_ns, a->blamed_ns) :
		       EEG_ORDER(b->total_ns, a->total_ns);
}

static int compare_locks(const void *left, const void *right)
{
	const struct eeg_lock *a = left, *b = right;

	return a->wait_ns != b->wait_ns ? EEG_ORDER(b->wait_ns, a->wait_ns) :
					  EEG_ORDER(a->resource, b->resource);
}

void eeg_find_locks(struct eeg_locks *locks, struct eeg_trace *trace,
		    const struct eeg_selection *selection)
{
	int64_t from = selection->from_ns ? selection->from_ns : INT64_MIN,
		to = selection->to_ns ? selection->to_ns : INT64_MAX;
	struct eeg_graph *graph = eeg_graph_of(trace);

	*locks = (struct eeg_locks){ 0 };
	for (eeg_ref row = 1; row < trace->resources.count; row++) {
		struct eeg_lock lock = { .resource = row };

		add_waits(&lock, trace, selection, from, to);
		if (!lock.waits)
			continue;
		add_holds(&lock, graph, from, to);
		eeg_list_sort(&lock.waiters, compare_users);
		eeg_list_sort(&lock.holders, compare_users);
		eeg_list_add(&locks->all, lock);
	}
	eeg_list_sort(&locks->all, compare_locks);
}

void eeg_locks_free(struct eeg_locks *locks)
{
	eeg_for_each(lock, &locks->all) {
		eeg_list_free(&lock->waiters);
		eeg_list_free(&lock->holders);
	}
	eeg_list_free(&locks->all);
}

static void add_other_wait(eeg_other_waits *all, struct eeg_map *indexes,
			   eeg_ref thread, const struct eeg_segment *wait,
			   int64_t ns)
{
	const struct eeg_edge *edge = eeg_main_edge(wait);
	struct eeg_other_wait *sum = eeg_list_entry(
		all, indexes, wait->site,
		(struct eeg_other_wait){
			.waiter = { .site = wait->site, .thread = thread } });

	sum->waiter.count++;
	sum->waiter.total_ns += ns;
	if (edge && !eeg_edge_awaits(edge) &&
	    (ns > sum->waiter.max_ns || !sum->waker)) {
		sum->waker = edge->track;
		sum->waker_site = edge->site;
	}
	if (ns > sum->waiter.max_ns) {
		sum->waiter.max_ns = ns;
		sum->waiter.thread = thread;
	}
}

/* An idle worker's wait seldom has the user's own code above it. */
static int compare_other_waits(const void *left, const void *right)
{
	const struct eeg_other_wait *a = left, *b = right;

	return a->is_users != b->is_users ?
		       EEG_ORDER(b->is_users, a->is_users) :
		       compare_users(&a->waiter, &b->waiter);
}

eeg_other_waits eeg_find_other_waits(struct eeg_trace *trace,
				     const struct eeg_selection *selection)
{
	int64_t from = selection->from_ns ? selection->from_ns : INT64_MIN,
		to = selection->to_ns ? selection->to_ns : INT64_MAX;
	struct eeg_graph *graph = eeg_graph_of(trace);
	struct eeg_map indexes = { 0 };
	eeg_other_waits all = { 0 };

	for (eeg_ref row = 1; row < trace->threads.count; row++) {
		struct eeg_track calls =
			eeg_track_of(graph, EEG_LAYER_CALLS, row);
		bool is_selected = eeg_selects_process(
			selection, trace, eeg_process_of(trace, row));
		const struct eeg_segment *wait;

		while (is_selected &&
		       (wait = eeg_track_next_in(&calls, from, to)))
			if ((wait->flags &
			     (EEG_SEGMENT_WAITS | EEG_SEGMENT_LIKE_LOCK)) ==
				    EEG_SEGMENT_WAITS &&
			    !wait->resource &&
			    eeg_site_call(trace, wait->site)->kind ==
				    EEG_KIND_WAIT)
				add_other_wait(
					&all, &indexes, row, wait,
					EEG_MIN(wait->to, to) -
						EEG_MAX(wait->from, from));
	}
	eeg_for_each(each, &all)
		each->is_users = eeg_has_own_source(
			trace, trace->sites.rows[each->waiter.site].stack);
	eeg_list_sort(&all, compare_other_waits);
	eeg_map_free(&indexes);
	return all;
}
