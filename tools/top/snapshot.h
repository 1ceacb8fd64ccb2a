/* SPDX-License-Identifier: Apache-2.0 */
/* The summary, locks and stuck threads of a follower's latest look, or of a
 * whole trace. */
#ifndef EEG_TOOLS_TOP_SNAPSHOT_H
#define EEG_TOOLS_TOP_SNAPSHOT_H

#include "tools/analysis/locks.h"
#include "tools/analysis/stuck.h"
#include "tools/import/live/follower.h"
#include "tools/render/diagnostics.h"
#include "tools/top/profile.h"
#include "tools/top/recent.h"

typedef EEG_LIST(struct eeg_call_total) eeg_call_totals;

/* Zeroed before the first. It must stay where it is. */
struct eeg_snapshot {
	struct eeg_trace *trace;
	const struct eeg_follower *follower; /* NULL for a whole trace */
	struct eeg_selection window;
	int64_t interval_ns;
	struct eeg_summary summary;
	struct eeg_profile profile;
	struct eeg_recent recent;
	struct eeg_locks locks;
	struct eeg_stuck stuck;
	eeg_diagnostics diagnostics;
	eeg_call_totals totals; /* of every look so far, worst first */

	eeg_call_totals finished; /* these own their names */
};

void eeg_snapshot_of_news(struct eeg_snapshot *snapshot,
			  struct eeg_follower *follower);
void eeg_snapshot_of_trace(struct eeg_snapshot *snapshot,
			   struct eeg_trace *trace);
void eeg_snapshot_free(struct eeg_snapshot *snapshot);

#endif
