/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A proven ceiling, over time, on the difference between two hosts' errors.
 *
 * It is given ceilings at some moments. If the difference's rate changes by at
 * most `wander` in unit time, then between two such moments it can exceed the
 * straight line through them by no more than a parabola. Beyond the outermost
 * it can climb no faster than the opposite direction's messages allow.
 */
#ifndef EEG_TOOLS_MERGE_CLOCK_CEILING_H
#define EEG_TOOLS_MERGE_CLOCK_CEILING_H

#include "tools/base/list.h"

/* A message: sent at `time` by its sender's draft, and `value` later by the
 * other's. */
struct eeg_limit {
	double time;
	double value;
};

typedef EEG_LIST(struct eeg_limit) eeg_limits;

struct eeg_ceiling {
	eeg_limits corners;
	double wander;
	double max_rate;
};

/*
 * `limits` are in order of time. `opposite`, which may be NULL, are ceilings
 * on the negated difference. The result covers the times from 0 to `end`.
 */
void eeg_ceiling_build(struct eeg_ceiling *ceiling, const eeg_limits *limits,
		       const eeg_limits *opposite, double wander,
		       double max_rate, double end);

double eeg_ceiling_at(const struct eeg_ceiling *ceiling, double time);

/* The least room between two opposite ceilings. */
double eeg_ceiling_room(const struct eeg_ceiling *one,
			const struct eeg_ceiling *other);

#endif
