/* SPDX-License-Identifier: Apache-2.0 */
/* Shortest paths through a group's ceilings at one moment. */
#ifndef EEG_TOOLS_MERGE_CLOCK_PATHS_H
#define EEG_TOOLS_MERGE_CLOCK_PATHS_H

#include "tools/merge/clock/group.h"

struct eeg_paths {
	const struct eeg_group *group;
	double *ceilings; /* by edge */
	double *typical;
	double *weights;
	/* Edges by their source and by their target, as linked lists. */
	size_t *first[2];
	size_t *next[2];
	size_t *queue;
	size_t *hops;
	bool *queued;
	/* The interval that each member's error lies in. */
	double *most;
	double *least;
};

void eeg_paths_init(struct eeg_paths *paths, const struct eeg_group *group);

/* Reads the ceilings at an aligned time, supposing the members have these
 * errors. */
void eeg_paths_look(struct eeg_paths *paths, double time, const double *errors);

/* False if no errors satisfy all ceilings, less a share of their margins and
 * raised by `looseness_ns`. */
bool eeg_paths_solve(struct eeg_paths *paths, double margin_share,
		     double looseness_ns);

void eeg_paths_free(struct eeg_paths *paths);

#endif
