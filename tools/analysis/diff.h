/* SPDX-License-Identifier: Apache-2.0 */
/* What changed between two runs, by stack and by cause. */
#ifndef EEG_TOOLS_ANALYSIS_DIFF_H
#define EEG_TOOLS_ANALYSIS_DIFF_H

#include "tools/analysis/findings.h"
#include "tools/analysis/summary.h"

/* Set the first, and zero the rest. */
struct eeg_run {
	struct eeg_trace *trace;
	struct eeg_summary summary;
	struct eeg_findings findings;
	const struct eeg_path *path; /* the average request's if both runs have
					one, or else the job's */
};

/* Calls or causes of like-named processes, with the same functions in their
 * stacks. */
struct eeg_change {
	const struct eeg_trace *trace; /* that the next is of: the second run's,
					  if it has any */
	struct eeg_cause example;      /* of a stack, only the site and stack */
	eeg_ref process;
	uint64_t counts[2]; /* of calls */
	int64_t ns[2];
	bool is_in[2];
};

typedef EEG_LIST(struct eeg_change) eeg_changes;

/* Both have the largest changes first, in either direction. */
struct eeg_diff {
	eeg_changes causes;
	eeg_changes stacks;
};

void eeg_compare_runs(struct eeg_diff *diff, struct eeg_run runs[2],
		      const struct eeg_selection *selection);

/* And the runs' results. */
void eeg_diff_free(struct eeg_diff *diff, struct eeg_run runs[2]);

#endif
