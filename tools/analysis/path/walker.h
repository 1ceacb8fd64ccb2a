/* SPDX-License-Identifier: Apache-2.0 */
/* The state of a walk, which walk.c shares with the rules for requests in
 * gates.c, and those for tasks in awaits.c. */
#ifndef EEG_TOOLS_ANALYSIS_PATH_WALKER_H
#define EEG_TOOLS_ANALYSIS_PATH_WALKER_H

#include "tools/analysis/path/ends.h"
#include "tools/analysis/path/own_time.h"

#define EEG_DETOURS_MAX 256

/* The walk has left a waiting thread, and may come back to it. */
struct eeg_detour {
	struct eeg_hop hop;
	int64_t since;	 /* the start of the wait */
	int64_t back_at; /* INT64_MIN if it need never come back */
	int64_t floor;	 /* the highest ->back_at, of this and the outer ones */
	eeg_ref holder; /* not 0: it may have taken the lock before ->back_at */
	eeg_ref sleep;	/* the site of the last that the walk went through */
	eeg_ref op;	/* that the waiter was in, whose pieces a pool may be
			   running */
	bool was_asked; /* the waiter had sent the waker its work */
	bool is_guess;	/* this or an outer one */
	/* It walks an event loop as a whole, which a task was ready for. The
	 * task's await comes next, if that has a state. */
	bool is_in_loop;
	struct eeg_segment await;
	struct eeg_edge cause;
};

struct eeg_walker {
	const struct eeg_trace *trace;
	struct eeg_graph *graph;
	const struct eeg_kin *kin;
	const struct eeg_path_query *query;
	struct eeg_path_ends ends;
	struct eeg_ledger ledger;
	struct eeg_thread_cursor **cursors; /* by thread */
	struct eeg_track *holds;	    /* by resource */
	eeg_ref asker;	/* the last thread that the walk left in the user's
			   source */
	eeg_ref thread; /* 0 once the path has begun */
	int64_t ts;
	struct eeg_detour
		*detours; /* the path itself, and up to EEG_DETOURS_MAX more */
	struct eeg_detour *top;
	int64_t landed_ts; /* where it came to this thread, or to a task of it
			    */
	uint64_t steps;
	uint64_t window;
	struct eeg_hop own_wait; /* a request's, which leads nowhere */
};

static inline eeg_ref eeg_walked_process(const struct eeg_walker *walker,
					 eeg_ref thread)
{
	return walker->trace->threads.rows[thread].process;
}

/* Whether a request's own thread waits at this site for a lock or for another
 * thread. */
bool eeg_is_gate(struct eeg_walker *walker, eeg_ref site);
/* The wait that kept a request from going on: its own, or else the first for a
 * lock. Or NULL. */
const struct eeg_hop *eeg_gate_of(struct eeg_walker *walker);
/* Whether a server's thread waited here for whichever client came next. */
bool eeg_awaits_clients(const struct eeg_walker *walker,
			const struct eeg_segment *wait);

/* What led up to the turn at whose start the walk is, as a wait. The cause has
 * no track if nothing traced ended that. False if the walk is not the task's.
 */
bool eeg_find_await(struct eeg_walker *walker, const struct eeg_segment *turn,
		    struct eeg_segment *await, struct eeg_edge *cause);

#endif
