/* SPDX-License-Identifier: Apache-2.0 */
/* How long a run would take if some of its time were shorter. */
#ifndef EEG_TOOLS_ANALYSIS_WHATIF_H
#define EEG_TOOLS_ANALYSIS_WHATIF_H

#include "tools/analysis/path.h"

struct eeg_whatif {
	float *cuts;	 /* by site: the share of its time that goes */
	unsigned states; /* a bit for each that is cut; 0 for all, and for waits
			    on other threads too */
	uint64_t segments_max; /* not 0: it gives up after so many */

	bool is_of_steps; /* and so of an average one */
	int64_t before_ns;
	int64_t after_ns;  /* negative if it gave up */
	int64_t cut_ns;	   /* from all the threads that the end depends on */
	int64_t unseen_ns; /* the part of that in which no stack was seen */
};

/* Sets that share for each site under the function, at any depth. Returns
 * whether there is one. */
bool eeg_cut_function(float *cuts, const struct eeg_trace *trace,
		      const char *function, float share);

/* The shortest name in the trace that has this in it, or NULL. */
const char *eeg_function_like(const struct eeg_trace *trace,
			      const char *function);

/* Replays the graph up to the path's end. */
void eeg_replay(struct eeg_whatif *whatif, struct eeg_trace *trace,
		const struct eeg_path *path);

#endif
