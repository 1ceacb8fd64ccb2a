/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A group: hosts that can all reach one another through messages, so that
 * traffic bounds each one's clock against the first's from both sides.
 *
 * Straight lines along a spanning tree give every host a draft alignment. What
 * remains is each draft's error. At any moment, every direction of every pair
 * puts a ceiling on a difference of two errors, and shortest paths through
 * those ceilings give each host the interval that its error must lie in. The
 * middles of the intervals satisfy all the ceilings at once.
 */
#ifndef EEG_TOOLS_MERGE_CLOCK_GROUP_H
#define EEG_TOOLS_MERGE_CLOCK_GROUP_H

#include "tools/merge/clock/ceiling.h"
#include "tools/merge/clock/hull.h"

struct eeg_member {
	eeg_ref host;
	/* The draft: aligned = at.aligned_ns + (1 + excess) * (t - at.local_ns)
	 */
	struct eeg_knot at;
	double excess;
	bool drafted;
	double first_time; /* of its events, in draft time */
	double last_time;

	/* Results. Aligned time is the first member's own. */
	EEG_LIST(struct eeg_knot) knots;
	double bound_ns;
	double drift;
	double wander;
	double conflict_ns;
};

/* The usual least delay, where a few messages beat it by up to `lead_ns`. */
struct eeg_typical {
	bool known;
	double at_start;
	double rate;
	double lead_ns;
};

struct eeg_edge {
	struct eeg_hull *hull;
	struct eeg_edge *opposite;
	size_t from; /* members */
	size_t to;
	eeg_limits limits; /* on from's error less to's */
	struct eeg_ceiling ceiling;
	struct eeg_typical typical;
	double margin_ns; /* the time that a message is likely to need */
	double slack_ns;  /* granted because the evidence conflicts */
};

struct eeg_group {
	const struct eeg_trace *trace;
	EEG_LIST(struct eeg_member) members;
	EEG_LIST(struct eeg_edge) edges;
	int64_t start_ns; /* draft time; limits count from here */
	double span_ns;
};

/* Fills in the results of two or more members, given their edges' hulls. */
void eeg_group_align(struct eeg_group *group);

/* The steps of that. */
void eeg_group_draft(struct eeg_group *group);
void eeg_group_build_ceilings(struct eeg_group *group);
bool eeg_group_allow_more_wander(struct eeg_group *group);
void eeg_find_typical_delays(const struct eeg_group *group,
			     struct eeg_edge *edge);

struct eeg_limit eeg_limit_of(const struct eeg_group *group,
			      const struct eeg_edge *edge,
			      const struct eeg_message *message);

#endif
