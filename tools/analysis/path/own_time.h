/* SPDX-License-Identifier: Apache-2.0 */
/* A thread's own time, as gaps in the recording and the kernel's view refine
 * it. */
#ifndef EEG_TOOLS_ANALYSIS_PATH_OWN_TIME_H
#define EEG_TOOLS_ANALYSIS_PATH_OWN_TIME_H

#include "tools/analysis/gaps.h"
#include "tools/analysis/path/history.h"
#include "tools/analysis/path/ledger.h"

struct eeg_own_time {
	struct eeg_history *history;
	struct eeg_ledger *ledger;
	eeg_gaps *gaps;			   /* by process */
	struct eeg_stretch *later_samples; /* by thread: the last one passed,
					      and since when it had run */
};

void eeg_own_time_init(struct eeg_own_time *own, struct eeg_history *history,
		       struct eeg_ledger *ledger);

/*
 * Books time back from *ts to `from`, and moves *ts. Samples from
 * `running_since` on may name it. Stops early, and returns the switch, at a
 * block that was in no recorded call and that another thread ended.
 */
const struct eeg_stretch *eeg_book_own_time(struct eeg_own_time *own,
					    struct eeg_piece piece,
					    int64_t running_since, int64_t from,
					    int64_t *ts, bool may_stop);

void eeg_own_time_free(struct eeg_own_time *own);

#endif
