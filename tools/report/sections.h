/* SPDX-License-Identifier: Apache-2.0 */
/* The sections of eeg-report. Each prints to standard output, or fails
 * with the trace's error. */
#ifndef EEG_TOOLS_REPORT_SECTIONS_H
#define EEG_TOOLS_REPORT_SECTIONS_H

#include "tools/render/json_writer.h"
#include "tools/render/sentences.h"

/* Of a what-if: the share of this function's time that goes. */
struct eeg_cut {
	const char *function;
	float share;
};

struct eeg_report {
	struct eeg_trace *trace;
	struct eeg_trace *second; /* of a diff */
	char **arguments;	  /* that name the traces */
	int argument_count;
	struct eeg_path_query path;
	EEG_LIST(struct eeg_cut) changes;
	uint64_t request; /* not 0: the only one to show */
	struct eeg_tree_sampling sampling;
	const struct eeg_selection *selection;
	struct eeg_json *json; /* NULL for the text form */
	bool has_tables;       /* the summary does */
	bool all;	       /* the text form leaves nothing out */
};

bool eeg_report_summary(const struct eeg_report *report);
bool eeg_report_findings(const struct eeg_report *report);
bool eeg_report_devices(const struct eeg_report *report);
bool eeg_report_path(const struct eeg_report *report);
bool eeg_report_functions(const struct eeg_report *report);
bool eeg_report_whatif(const struct eeg_report *report);
bool eeg_report_locks(const struct eeg_report *report);
bool eeg_report_stuck(const struct eeg_report *report);
bool eeg_report_steps(const struct eeg_report *report);
bool eeg_report_requests(const struct eeg_report *report);
bool eeg_report_diff(const struct eeg_report *report);

void eeg_put_findings(const struct eeg_report *report,
		      const struct eeg_findings *findings);

void eeg_put_devices(const struct eeg_report *report,
		     const struct eeg_devices *devices);

#endif
