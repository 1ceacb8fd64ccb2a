/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A group's errors at a set of moments, which become its members' knots.
 *
 * Between two moments every estimate is linear. The moments are close enough
 * for wander to matter little, and more are added wherever a message would
 * otherwise arrive before it was sent.
 */
#ifndef EEG_TOOLS_MERGE_CLOCK_MOMENTS_H
#define EEG_TOOLS_MERGE_CLOCK_MOMENTS_H

#include "tools/merge/clock/paths.h"

/* What must be added to a member's draft time to give aligned time. */
struct eeg_draft_error {
	double least;
	double most;
	double estimate;
};

struct eeg_moment {
	double time;			/* aligned, from the group's start */
	struct eeg_draft_error *errors; /* by member */
};

/* Messages are given this much time at least, against rounding. */
#define EEG_CLEARANCE_NS 20

struct eeg_moments {
	struct eeg_group *group;
	struct eeg_paths paths;
	EEG_LIST(struct eeg_moment) all;
	size_t limit;
	double wander; /* the most that any ceiling allows for */
	double margin_share;
	double *guesses; /* by member: the estimates found last */
};

void eeg_moments_init(struct eeg_moments *moments, struct eeg_group *group);

/* Starts afresh from the group's ceilings. False if they conflict. */
bool eeg_moments_solve(struct eeg_moments *moments);

/* The one at or before this draft time of the member; never the last. */
const struct eeg_moment *eeg_moment_before(const struct eeg_moments *moments,
					   size_t member, double draft_time);

void eeg_moments_free(struct eeg_moments *moments);

#endif
