/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What a job's cause kept from going on beside it. A wait that is as long as it
 * must be is still a fault if other work could have overlapped it.
 */
#ifndef EEG_TOOLS_ANALYSIS_CIRCUMSTANCES_H
#define EEG_TOOLS_ANALYSIS_CIRCUMSTANCES_H

#include "tools/analysis/locks.h"
#include "tools/analysis/path.h"

struct eeg_circumstances {
	/* Threads that waited for a lock which it held, and one's site. */
	uint64_t waiters;
	eeg_ref waiter_site;
	bool blocks_loop;
	/* Not 0: it made so many calls to an untraced service, one at a time.
	 */
	uint64_t serial_calls;
	eeg_ref callee;
	int64_t call_ns; /* their median */
};

/* `ns` is the time of all the causes at this one's place. */
struct eeg_circumstances
eeg_find_circumstances(struct eeg_trace *trace,
		       const struct eeg_selection *selection,
		       const struct eeg_locks *locks,
		       const struct eeg_cause *cause, int64_t ns);

#endif
