/* SPDX-License-Identifier: Apache-2.0 */
/* The three parts of finding steps, in their order. */
#ifndef EEG_TOOLS_ANALYSIS_STEPS_PASSES_H
#define EEG_TOOLS_ANALYSIS_STEPS_PASSES_H

#include "tools/analysis/steps.h"
#include "tools/graph/reader.h"
#include "tools/trace/services.h"

struct eeg_step_survey {
	struct eeg_steps *steps;
	struct eeg_trace *trace;
	const struct eeg_selection *selection;
	struct eeg_map ranks;	     /* by process: an index, plus one */
	struct eeg_map waited_until; /* by the id of a collective that waited
					for a rank */
};

/* Finds the ranks, what marks their steps, and when each was late. */
void eeg_survey_ranks(struct eeg_step_survey *survey);

/* Finds their marks, and what the time between went on. */
void eeg_split_steps(struct eeg_step_survey *survey);

void eeg_find_stragglers(struct eeg_step_survey *survey);

static inline int64_t eeg_end_of(const struct eeg_episode *episode)
{
	return episode->ts + episode->dur;
}

/* Whether an event at this site is one of the marks that `marker` stands for.
 */
static inline bool eeg_marks_like(const struct eeg_trace *trace, eeg_ref site,
				  eeg_ref marker)
{
	const struct eeg_site *a = &trace->sites.rows[site],
			      *b = &trace->sites.rows[marker];

	/* A step may make one collective from several places. */
	return site == marker || (a->name == b->name && a->call == b->call &&
				  !eeg_call_is(a->call, EEG_IS_MPI));
}

/* Sorts them. 0 if there are none. */
int64_t eeg_percentile_of(int64_t *values, size_t count, unsigned percent);

#endif
