/* SPDX-License-Identifier: Apache-2.0 */
/* Keys by which causes are grouped into what one sentence would tell of. */
#ifndef EEG_TOOLS_ANALYSIS_PLACES_H
#define EEG_TOOLS_ANALYSIS_PLACES_H

#include "tools/analysis/path.h"

/* Smaller shares of the whole are not worth a sentence. */
#define EEG_SHARE_DIVISOR 10
/* Nor does a place stand for its program if it has a smaller share of that. */
#define EEG_SCATTER_DIVISOR 3

/* A loop is one cause, wherever in its function it runs. A wait is named by its
 * line. */
uint64_t eeg_place_of(const struct eeg_trace *trace, eeg_ref site,
		      eeg_ref stack, enum eeg_state state);
uint64_t eeg_place_key(const struct eeg_trace *trace,
		       const struct eeg_cause *cause);
/* One program's time in one state. */
uint64_t eeg_program_key(const struct eeg_trace *trace,
			 const struct eeg_cause *cause);

/*
 * A collection, or a pool's work, is one cause whatever line set it off. Of its
 * parts, one of the line with most time stands for all. Zeroed is new.
 */
struct eeg_spokesman {
	struct eeg_map ns_by_line;
	int64_t best_ns;
};

/* Whether this part should now stand for them. */
bool eeg_speaks_for(struct eeg_spokesman *choice, const struct eeg_trace *trace,
		    const struct eeg_cause *cause);

#endif
