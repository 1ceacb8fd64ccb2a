/* SPDX-License-Identifier: Apache-2.0 */
/* When the recorder, and not the program, had each thread. */
#ifndef EEG_TOOLS_ANALYSIS_OVERHEADS_H
#define EEG_TOOLS_ANALYSIS_OVERHEADS_H

#include "tools/trace/trace.h"

struct eeg_own_stretch {
	uint64_t thread; /* its process and tid */
	int64_t from;
	int64_t to;
};

/* By thread, and then in order of time. A thread's do not overlap. */
typedef EEG_LIST(struct eeg_own_stretch) eeg_own_stretches;

eeg_own_stretches eeg_find_overheads(const struct eeg_trace *trace);

/* The same, as the memo of an open graph owns them. */
eeg_own_stretches eeg_kept_overheads(struct eeg_trace *trace);

/* The thread's last that starts before `ts`, or NULL. */
const struct eeg_own_stretch *eeg_overhead_before(const eeg_own_stretches *all,
						  const struct eeg_trace *trace,
						  eeg_ref thread, int64_t ts);

/* How much of this time they cover. */
int64_t eeg_overhead_within(const eeg_own_stretches *all,
			    const struct eeg_trace *trace, eeg_ref thread,
			    int64_t from, int64_t to);

#endif
