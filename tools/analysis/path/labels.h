/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A rank's part in a collective, from when all had come. What the transport's
 * threads do meanwhile is put down to the collective, and the path goes on from
 * its start in the rank that came last.
 */
#ifndef EEG_TOOLS_ANALYSIS_PATH_LABELS_H
#define EEG_TOOLS_ANALYSIS_PATH_LABELS_H

#include "tools/analysis/path.h"

struct eeg_label {
	uint64_t owner;
	eeg_ref site;
	struct eeg_episode when;
	eeg_ref last_to_come; /* a track */
};

typedef EEG_LIST(struct eeg_label) eeg_labels;

eeg_labels eeg_find_labels(struct eeg_trace *trace, int64_t from, int64_t to);

/* The last that begins before `ts` in that thread's process, or on that
 * device's queue; or NULL. They do not overlap. */
const struct eeg_label *eeg_label_before(const eeg_labels *labels,
					 const struct eeg_trace *trace,
					 eeg_ref track, int64_t ts);

#endif
