/* SPDX-License-Identifier: Apache-2.0 */
/* Locks by the time waited for them, with who waited and who held them. */
#ifndef EEG_TOOLS_ANALYSIS_LOCKS_H
#define EEG_TOOLS_ANALYSIS_LOCKS_H

#include "tools/graph/graph.h"
#include "tools/trace/selection.h"

struct eeg_lock_user {
	eeg_ref site;
	eeg_ref thread; /* the one with the longest wait or hold */
	uint64_t count;
	int64_t total_ns;
	int64_t max_ns;
	int64_t blamed_ns;   /* of a holder: others' waiting during its holds */
	bool is_lower_bound; /* of a holder: some acquires were folded */
};

typedef EEG_LIST(struct eeg_lock_user) eeg_lock_users;

struct eeg_lock {
	eeg_ref resource;
	uint64_t waits;
	uint64_t time_outs;
	uint64_t unfinished;
	int64_t wait_ns;
	int64_t max_wait_ns;
	int64_t max_wait_ts;
	eeg_ref max_wait_thread;
	eeg_lock_users waiters; /* both are worst first */
	eeg_lock_users holders; /* of the holds that made another thread wait */
};

/* Waits at one site on conditions, semaphores and futexes that are not known to
 * be locks. */
struct eeg_other_wait {
	struct eeg_lock_user waiter;
	eeg_ref waker_site; /* that ended the longest, or 0 */
	eeg_ref waker;
	bool is_users; /* it waits in the user's own source */
};

typedef EEG_LIST(struct eeg_other_wait) eeg_other_waits;

/* The user's own first, and then the worst. This reads every track. */
eeg_other_waits eeg_find_other_waits(struct eeg_trace *trace,
				     const struct eeg_selection *selection);

struct eeg_locks {
	EEG_LIST(struct eeg_lock) all; /* worst first */
};

void eeg_find_locks(struct eeg_locks *locks, struct eeg_trace *trace,
		    const struct eeg_selection *selection);

void eeg_locks_free(struct eeg_locks *locks);

#endif
