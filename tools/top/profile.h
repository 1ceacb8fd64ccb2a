/* SPDX-License-Identifier: Apache-2.0 */
/* A snapshot's samples, by thread and by the program's own innermost function.
 */
#ifndef EEG_TOOLS_TOP_PROFILE_H
#define EEG_TOOLS_TOP_PROFILE_H

#include "tools/analysis/summary.h"

/* Each total's site is its function's commonest. Zeroed is empty. */
struct eeg_profile {
	eeg_sample_totals functions; /* most time first */
	/* The site of the function with most time. */
	struct eeg_map busiest_of_threads;
	struct eeg_map busiest_of_processes;
};

struct eeg_profile eeg_profile_of(const struct eeg_trace *trace,
				  const struct eeg_summary *summary);
void eeg_profile_free(struct eeg_profile *profile);

#endif
