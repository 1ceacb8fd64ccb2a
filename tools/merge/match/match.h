/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Matching sends to receives. The results are rows of ->matches and ->flows,
 * and the evidence from which clocks are aligned. A wrong match would poison
 * the clocks, so anything doubtful is left unmatched, with the reason.
 */
#ifndef EEG_TOOLS_MERGE_MATCH_MATCH_H
#define EEG_TOOLS_MERGE_MATCH_MATCH_H

#include "tools/merge/clock/hull.h"
#include "tools/merge/match/journal.h"

void eeg_match_traffic(struct eeg_traffic *traffic, struct eeg_hulls *hulls);

/* The rest is shared by the files that do that. */

/*
 * Matches both directions between two channels; for a pipe they are the same.
 * Fails if their timing shows that they cannot be peers. Unless their
 * addresses make it `certain` that they are, the timing must fit closely.
 */
bool eeg_match_streams(struct eeg_traffic *traffic, struct eeg_hulls *hulls,
		       eeg_ref one, eeg_ref other, bool certain);

struct eeg_ends {
	eeg_ref one;
	eeg_ref other;
};

/* The same for many pairs that are certain, on several threads. */
void eeg_match_certain_streams(struct eeg_traffic *traffic,
			       struct eeg_hulls *hulls,
			       const struct eeg_ends *pairs, size_t count);

void eeg_match_tcp(struct eeg_traffic *traffic, struct eeg_hulls *hulls);
void eeg_match_local(struct eeg_traffic *traffic, struct eeg_hulls *hulls);
void eeg_match_datagrams(struct eeg_traffic *traffic, struct eeg_hulls *hulls);

/* Two processes' readings of one clock never differ by more than this. */
#define EEG_SAME_CLOCK_TOLERANCE_NS 2000

#endif
