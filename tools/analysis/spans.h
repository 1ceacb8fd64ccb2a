/* SPDX-License-Identifier: Apache-2.0 */
/* Totals of spans by name. A span's time includes that of those inside it. */
#ifndef EEG_TOOLS_ANALYSIS_SPANS_H
#define EEG_TOOLS_ANALYSIS_SPANS_H

#include "tools/analysis/histogram.h"
#include "tools/trace/event.h"

struct eeg_span_total {
	const char *name;
	eeg_ref site; /* one of them */
	int64_t total_ns;
	int64_t within_ns; /* the part that lies in the window */
	uint64_t unfinished;
	uint64_t folded; /* and so not among the durations */
	struct eeg_histogram durations;
};

/* Zeroed is empty. The list is worst first once finished. */
struct eeg_span_totals {
	EEG_LIST(struct eeg_span_total) all;
	struct eeg_map indexes;
};

void eeg_span_totals_add(struct eeg_span_totals *totals,
			 const struct eeg_trace *trace,
			 const struct eeg_event *event, int64_t within_ns);
void eeg_span_totals_fold(struct eeg_span_totals *totals,
			  const struct eeg_trace *trace,
			  const struct eeg_fold *fold);
void eeg_span_totals_finish(struct eeg_span_totals *totals);
void eeg_span_totals_free(struct eeg_span_totals *totals);

#endif
