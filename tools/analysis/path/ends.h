/* SPDX-License-Identifier: Apache-2.0 */
/* Choosing the thread and the moment at which a path ends. */
#ifndef EEG_TOOLS_ANALYSIS_PATH_ENDS_H
#define EEG_TOOLS_ANALYSIS_PATH_ENDS_H

#include "tools/analysis/path.h"

/* Where a path ends, and how far back it may go. */
struct eeg_path_ends {
	eeg_ref thread; /* 0 if nothing is selected */
	int64_t from;
	int64_t to;
	bool is_window;
	/* Jobs that an untraced launcher ran, and that the path may go back
	 * through; by their first images. */
	EEG_LIST(eeg_ref) jobs;
};

/* False, with the trace's error, if the query's thread or event is missing. The
 * caller frees ->jobs. */
bool eeg_choose_ends(struct eeg_path_ends *ends, struct eeg_trace *trace,
		     const struct eeg_selection *selection,
		     const struct eeg_path_query *query);

/* The thread whose work ended the process. */
eeg_ref eeg_last_thread_of(struct eeg_graph *graph, eeg_ref process);

/* The image of the job that ran last before `ts`, in the same run as `process`;
 * or 0. */
eeg_ref eeg_earlier_job(const struct eeg_graph *graph,
			const struct eeg_path_ends *ends, eeg_ref process,
			int64_t ts);

#endif
