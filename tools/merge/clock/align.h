/* SPDX-License-Identifier: Apache-2.0 */
/* Puts all hosts on the reference host's monotonic clock. */
#ifndef EEG_TOOLS_MERGE_CLOCK_ALIGN_H
#define EEG_TOOLS_MERGE_CLOCK_ALIGN_H

#include "tools/merge/clock/hull.h"

struct eeg_given_offset {
	char *host;
	int64_t offset_ns; /* positive if its wall clock is ahead */
};

struct eeg_align_options {
	const char
		*reference; /* NULL: the first by name of the largest group */
	EEG_LIST(struct eeg_given_offset) offsets;
};

/*
 * Needs each host's name, first_ns and last_ns. Fills in the rest of ->hosts,
 * and ->knots, ->evidence and ->overview.
 */
bool eeg_align_hosts(struct eeg_trace *trace, struct eeg_hulls *hulls,
		     const struct eeg_align_options *options);

#endif
