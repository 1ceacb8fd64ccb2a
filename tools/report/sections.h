/* SPDX-License-Identifier: Apache-2.0 */
/* The sections of eeg-report. Each prints to standard output. */
#ifndef EEG_TOOLS_REPORT_SECTIONS_H
#define EEG_TOOLS_REPORT_SECTIONS_H

#include "tools/analysis/lacks.h"

struct eeg_report {
	struct eeg_trace *trace;
	const struct eeg_selection *selection;
	bool json;
	bool all; /* the text form leaves nothing out */
};

void eeg_report_summary(const struct eeg_report *report);
void eeg_report_devices(const struct eeg_report *report);

void eeg_put_devices(const struct eeg_report *report,
		     const struct eeg_devices *devices);
/* Fields of an object, without its braces. */
void eeg_put_devices_json(const struct eeg_trace *trace,
			  const struct eeg_devices *devices);
void eeg_put_summary_json(const struct eeg_trace *trace,
			  const struct eeg_summary *summary,
			  const eeg_lacks *lacks);

/* Who is at the other end. The caller frees it. */
char *eeg_peer_words(const struct eeg_trace *trace,
		     const struct eeg_peer_total *peer);

#endif
