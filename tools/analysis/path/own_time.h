/* SPDX-License-Identifier: Apache-2.0 */
/* A thread's own time, as the kernel's switches and samples refine it. */
#ifndef EEG_TOOLS_ANALYSIS_PATH_OWN_TIME_H
#define EEG_TOOLS_ANALYSIS_PATH_OWN_TIME_H

#include "tools/analysis/path/ledger.h"

/* A walk's place in one thread's layers. Zeroed is not yet open. */
struct eeg_thread_cursor {
	struct eeg_track calls;
	struct eeg_track switches;
	struct eeg_track samples;
	struct eeg_track turns;
	/* The last sample passed, and since when the thread had then been
	 * running. */
	eeg_ref sample_site;
	int64_t sample_run;
	int64_t sample_ts; /* or the start of the time off the CPU that it named
			    */
	uint64_t window;
	int64_t left_at; /* leaving twice at one moment would be a cycle */
};

/*
 * Books time back from *ts to `from`, and moves *ts. Samples from
 * `running_since` on may name it. If `stop` is not NULL, it stops early at a
 * block that was in no recorded call and that another thread ended; it then
 * sets that and returns true.
 */
bool eeg_book_own_time(struct eeg_ledger *ledger,
		       struct eeg_thread_cursor *cursor, struct eeg_piece piece,
		       int64_t running_since, int64_t from, int64_t *ts,
		       struct eeg_segment *stop);

#endif
