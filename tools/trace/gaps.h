/* SPDX-License-Identifier: Apache-2.0 */
/* When a process was not being recorded, as its accounts show. */
#ifndef EEG_TOOLS_TRACE_GAPS_H
#define EEG_TOOLS_TRACE_GAPS_H

#include "tools/trace/trace.h"

struct eeg_gap {
	int64_t from; /* either may be as far as an int64_t goes */
	int64_t to;
	const char *why; /* NULL if it is not one to draw */
};

typedef EEG_LIST(struct eeg_gap) eeg_gaps;

/* A list for each process. */
eeg_gaps *eeg_find_gaps(const struct eeg_trace *trace);
void eeg_gaps_free(eeg_gaps *gaps, const struct eeg_trace *trace);

#endif
