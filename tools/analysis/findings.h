/* SPDX-License-Identifier: Apache-2.0 */
/* The few things about a trace that are most worth saying. */
#ifndef EEG_TOOLS_ANALYSIS_FINDINGS_H
#define EEG_TOOLS_ANALYSIS_FINDINGS_H

#include "tools/analysis/locks.h"
#include "tools/analysis/path.h"
#include "tools/analysis/steps.h"
#include "tools/analysis/stuck.h"

struct eeg_finding {
	const char *section; /* of eeg-report, which shows more */
	char *text;	     /* a sentence, with names from the trace in it */
	struct eeg_episode example;
};

struct eeg_findings {
	EEG_LIST(struct eeg_finding) all;
	struct eeg_path path;
	struct eeg_steps steps;
};

/* Zeroed asks for no more than the findings need. */
struct eeg_inquiry {
	struct eeg_path_query path;
	eeg_observer *observe;
	void *context;
};

/* Summarises the trace too, in the same pass where it can. */
void eeg_investigate(struct eeg_findings *findings, struct eeg_summary *summary,
		     struct eeg_trace *trace,
		     const struct eeg_selection *selection,
		     struct eeg_inquiry wishes);

void eeg_findings_free(struct eeg_findings *findings);

#endif
