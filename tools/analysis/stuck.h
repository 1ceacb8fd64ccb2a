/* SPDX-License-Identifier: Apache-2.0 */
/* The graph's open edges at a moment: where each thread was, and whom it was
 * waiting for. */
#ifndef EEG_TOOLS_ANALYSIS_STUCK_H
#define EEG_TOOLS_ANALYSIS_STUCK_H

#include "tools/graph/graph.h"
#include "tools/trace/selection.h"

struct eeg_stuck_thread {
	eeg_ref thread;
	eeg_ref site; /* the call in flight, or else its last */
	bool is_in_call;
	bool has_ended;
	int64_t ns; /* how long it is known to have been so */
	int64_t end_ts;
	struct eeg_segment
		wait;	   /* blank unless it is blocked; without its edges */
	size_t first_edge; /* an index into the stuck's ->edges */
	/* The one of its edges that says most. */
	struct eeg_stuck_thread *awaited;
	struct eeg_edge edge;
	bool is_guess;
	bool is_doomed; /* no thread that can go on could end its wait */
	/* Likewise, but for threads that have had no part in what it waits on.
	 */
	bool is_stalled;
	bool is_in_cycle;
	bool is_absent; /* from a collective that other ranks are in */
	/* Threads that wait for it, through any others; and of those, by no
	 * guess. */
	uint64_t waiters;
	uint64_t sure_waiters;
	int64_t longest_wait_ns; /* of those that wait for it directly */

	/* While the list is made. */
	bool is_blocked;
	bool is_listed;
	bool is_counted;
	uint64_t unserved; /* direct waiters that are yet to be counted */
};

typedef EEG_LIST(struct eeg_stuck_thread *) eeg_stuck_threads;

/* A collective that some ranks never left. */
struct eeg_absence {
	eeg_ref site;
	eeg_members waiting;
	EEG_LIST(eeg_ref) missing; /* processes */
};

struct eeg_stuck {
	eeg_stuck_threads threads;	    /* worst first */
	EEG_LIST(eeg_stuck_threads) cycles; /* each waits for the next */
	eeg_stuck_threads
		culprits; /* waited for, but waiting for no known thread */
	EEG_LIST(struct eeg_absence) absences; /* oldest first */
	struct eeg_stuck_thread *by_row;
	EEG_LIST(struct eeg_edge) edges;
	/* Not 0: all this is from just before a signal or a death ended a hang.
	 */
	int64_t interrupted_ts;
	int64_t to_ns; /* 0 for the end */
	struct eeg_trace *trace;
	const struct eeg_kinship *kinship;
};

/* At the selection's end. Threads outside it are listed if they are waited for.
 */
void eeg_find_stuck(struct eeg_stuck *stuck, struct eeg_trace *trace,
		    const struct eeg_selection *selection);

static inline struct eeg_stuck_thread *
eeg_main_thread_of(const struct eeg_stuck *stuck, eeg_ref process)
{
	return &stuck->by_row[stuck->kinship->of[process].main_thread];
}

/* Follows who waits for whom. In a cycle, the result still has ->awaited. */
static inline const struct eeg_stuck_thread *
eeg_last_awaited(const struct eeg_stuck *stuck,
		 const struct eeg_stuck_thread *thread)
{
	for (size_t i = 0; thread->awaited && i < stuck->threads.count; i++)
		thread = thread->awaited;
	return thread;
}

/* How long all of its threads are known to have waited. */
int64_t eeg_cycle_ns(const eeg_stuck_threads *cycle);

/* Whether it is only probably a deadlock: a bystander could yet end it. */
bool eeg_cycle_is_presumed(const eeg_stuck_threads *cycle);

void eeg_stuck_free(struct eeg_stuck *stuck);

#endif
