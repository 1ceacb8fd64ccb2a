/* SPDX-License-Identifier: Apache-2.0 */
/* The summary, locks and stuck threads of a follower's latest look, or of a
 * whole trace. */
#ifndef EEG_TOOLS_ANALYSIS_GLANCE_H
#define EEG_TOOLS_ANALYSIS_GLANCE_H

#include "tools/analysis/lacks.h"
#include "tools/analysis/locks.h"
#include "tools/analysis/stuck.h"
#include "tools/trace/live/follower.h"

typedef EEG_LIST(struct eeg_call_total) eeg_call_totals;

/* Zeroed before the first. It must stay where it is. */
struct eeg_glance {
	struct eeg_trace *trace;
	const struct eeg_follower *follower; /* NULL for a whole trace */
	struct eeg_selection window;
	int64_t interval_ns;
	struct eeg_summary summary;
	struct eeg_locks locks;
	struct eeg_stuck stuck;
	eeg_lacks lacks;
	eeg_call_totals totals; /* of every look so far, worst first */

	eeg_call_totals finished; /* these own their names */
};

void eeg_glance_at_news(struct eeg_glance *glance,
			struct eeg_follower *follower);
void eeg_glance_at_trace(struct eeg_glance *glance, struct eeg_trace *trace);
void eeg_glance_free(struct eeg_glance *glance);

#endif
