/* SPDX-License-Identifier: Apache-2.0 */
/* Where each thread was when the trace ended, and whom it was waiting for. */
#ifndef EEG_TOOLS_ANALYSIS_STUCK_H
#define EEG_TOOLS_ANALYSIS_STUCK_H

#include "tools/analysis/ranks.h"

struct eeg_stuck_thread {
	eeg_ref thread;
	eeg_ref site; /* the call in flight, or else its last */
	bool is_in_call;
	bool has_ended;
	int64_t ns; /* how long it is known to have been so */
	int64_t end_ts;
	struct eeg_wait wait; /* blank unless it is blocked */
	struct eeg_stuck_thread *awaited;
	bool is_guess;
	bool is_in_cycle;
	/* Threads that wait for it, through any others; and of those, by no
	 * guess. */
	uint64_t waiters;
	uint64_t sure_waiters;
	int64_t longest_wait_ns; /* of those that wait for it directly */

	/* While the list is made. */
	bool was_waiting;
	bool is_listed;
	bool is_counted;
	uint64_t unserved; /* direct waiters that are yet to be counted */
};

typedef EEG_LIST(struct eeg_stuck_thread *) eeg_stuck_threads;

struct eeg_stuck {
	eeg_stuck_threads threads;	    /* worst first */
	EEG_LIST(eeg_stuck_threads) cycles; /* each waits for the next */
	eeg_stuck_threads
		culprits; /* waited for, but waiting for no known thread */
	struct eeg_stuck_thread *by_row;
	struct eeg_roll roll; /* has the collectives that were never left */
	EEG_LIST(eeg_ref) main_threads; /* by process */
	const struct eeg_trace *trace;
	const struct eeg_selection *selection;
};

/* At the selection's end. Threads outside it are listed if they are waited for.
 */
void eeg_find_stuck(struct eeg_stuck *stuck, struct eeg_trace *trace,
		    const struct eeg_selection *selection);

/* The same in steps, for a reader of the whole trace. Give it the last, NULL,
 * event too. */
void eeg_stuck_init(struct eeg_stuck *stuck, const struct eeg_trace *trace,
		    const struct eeg_selection *selection);
void eeg_stuck_add(struct eeg_stuck *stuck, const struct eeg_reader *reader,
		   const struct eeg_event *event);
void eeg_stuck_finish(struct eeg_stuck *stuck);

/* "blocked in recv from f (a.c:3)". The caller frees it. */
char *eeg_stuck_words(const struct eeg_trace *trace,
		      const struct eeg_stuck_thread *thread);

static inline struct eeg_stuck_thread *
eeg_main_thread_of(const struct eeg_stuck *stuck, eeg_ref process)
{
	return &stuck->by_row[stuck->main_threads.items[process]];
}

/* Who never entered it, and what that rank was doing. Likewise. */
char *eeg_absence_words(const struct eeg_stuck *stuck,
			const struct eeg_absence *absence);

/* "the lock table"; NULL if it waits on nothing that has a name. Likewise. */
char *eeg_object_words(struct eeg_trace *trace, const struct eeg_wait *wait);

void eeg_stuck_free(struct eeg_stuck *stuck);

#endif
