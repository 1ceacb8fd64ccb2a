/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The requests of the latest interval. The latest events are kept, and get a
 * graph of their own. Where there are too many, only the interval's end counts.
 */
#ifndef EEG_TOOLS_TOP_RECENT_H
#define EEG_TOOLS_TOP_RECENT_H

#include "tools/analysis/serving.h"
#include "tools/import/live/follower.h"

struct eeg_recent_row {
	eeg_ref service;
	eeg_ref process;
	uint64_t count;
	uint64_t errors;
	int64_t p50_ns, p99_ns;
	/* Of the top cause. */
	char *words;
	eeg_ref stack;
	double share;
};

/* Zeroed before the first. */
struct eeg_recent {
	EEG_LIST(struct eeg_recent_row) rows;
	int64_t covered_ns;

	eeg_events events; /* these own their details */
	uint64_t renewals;
	uint64_t offered; /* in this look */
	int64_t from_ts;
	int64_t slice_ns;
};

/* A look is these three, in this order. The last replaces the trace's graph. */
void eeg_recent_begin(struct eeg_recent *recent, struct eeg_follower *follower);
void eeg_recent_take(struct eeg_recent *recent, const struct eeg_event *event);
void eeg_recent_end(struct eeg_recent *recent, struct eeg_follower *follower);

void eeg_recent_of_trace(struct eeg_recent *recent, struct eeg_trace *trace);
void eeg_recent_free(struct eeg_recent *recent);

#endif
