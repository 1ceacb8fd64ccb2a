/* SPDX-License-Identifier: Apache-2.0 */
/* The parts of finding steps, in their order. */
#ifndef EEG_TOOLS_ANALYSIS_STEPS_PASSES_H
#define EEG_TOOLS_ANALYSIS_STEPS_PASSES_H

#include "tools/analysis/steps.h"
#include "tools/graph/reader.h"
#include "tools/trace/services.h"

/* The runs of one op, from one line of a rank, whose shapes were recorded. */
struct eeg_shaped_op {
	const struct eeg_rank *rank;
	uint64_t key; /* the same in every rank */
	eeg_ref site;
	uint64_t count;
	int64_t ns;
	double elements;
	char shapes[EEG_SHAPES_MAX];
};

struct eeg_step_survey {
	struct eeg_steps *steps;
	struct eeg_trace *trace;
	const struct eeg_selection *selection;
	struct eeg_map ranks;	     /* by process: an index, plus one */
	struct eeg_map waited_until; /* by the id of a collective that waited
					for a rank */
	EEG_LIST(struct eeg_shaped_op) shaped;
	struct eeg_map shaped_indexes; /* by rank and key */
};

/* Finds the ranks, and the marks that end their steps. */
void eeg_choose_marks(struct eeg_step_survey *survey);
void eeg_find_lateness(struct eeg_step_survey *survey);
/* Finds what the time between the marks went on. */
void eeg_split_steps(struct eeg_step_survey *survey);
void eeg_find_stragglers(struct eeg_step_survey *survey);

/* Takes an op of a rank's steps; and later compares the straggler's work. */
void eeg_note_shapes(struct eeg_step_survey *survey,
		     const struct eeg_rank *rank, const struct eeg_event *op);
void eeg_compare_work(const struct eeg_step_survey *survey,
		      struct eeg_straggler *straggler);

#define EEG_DIVIDED_CHAIN_MAX (1 << 20)

/* Fills in the parts of its path. With steps, in order of time, the path is
 * theirs and has a chain, and the parts get their rhythms. */
void eeg_divide(struct eeg_division *division, struct eeg_trace *trace,
		const struct eeg_steps *job, const struct eeg_step *steps,
		size_t count);
void eeg_division_free(struct eeg_division *division);

/* Of a part that is input. */
void eeg_find_dataset_of(struct eeg_part *part, struct eeg_trace *trace,
			 const struct eeg_path *path);

/* Of a time for each step. */
struct eeg_rhythm eeg_rhythm_of(const int64_t *ns, size_t count);

static inline int64_t eeg_end_of(const struct eeg_episode *episode)
{
	return episode->ts + episode->dur;
}

/* Sorts them. 0 if there are none. */
int64_t eeg_percentile_of(int64_t *values, size_t count, unsigned percent);

#endif
