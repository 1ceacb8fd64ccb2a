/* SPDX-License-Identifier: Apache-2.0 */
/* The steps of a training job, or of any that repeats a collective.
 * docs/frameworks.md has the rules. */
#ifndef EEG_TOOLS_ANALYSIS_STEPS_H
#define EEG_TOOLS_ANALYSIS_STEPS_H

#include "tools/analysis/histogram.h"
#include "tools/analysis/path.h"

/* A moment counts for the first of these that is going on. */
enum eeg_phase {
	EEG_PHASE_INPUT,
	EEG_PHASE_COMPUTE,
	EEG_PHASE_WAITING, /* for other ranks */
	EEG_PHASE_COMMUNICATION,
	EEG_PHASE_QUEUEING,
	EEG_PHASE_OTHER,
	EEG_PHASES,
};

/* What can end a step, the surest last. */
enum eeg_marker {
	EEG_MARKER_NONE,
	EEG_MARKER_COLLECTIVE,
	EEG_MARKER_RANGE,
	EEG_MARKER_GRAPH,
	EEG_MARKER_OPTIMIZER,
};

struct eeg_step {
	struct eeg_episode when;
	uint64_t number; /* from 1, after the start-up */
};

typedef EEG_LIST(struct eeg_episode) eeg_episodes;

struct eeg_rank {
	eeg_ref process;
	eeg_ref marker; /* a site */
	eeg_episodes marks;
	int64_t phase_ns[EEG_PHASES];
	eeg_episodes lateness; /* while others waited for it, in order */
	int64_t late_ns;       /* of those within its steps */
};

struct eeg_straggler {
	const struct eeg_rank *rank;
	int64_t late_ns; /* the median, over the steps in which it was late */
	int64_t total_ns;
	uint64_t late_steps;
	struct eeg_episode worst;
	struct eeg_path
		path; /* of its lateness; blank past the first few stragglers */
	const struct eeg_cause *cause; /* may be NULL */
};

struct eeg_op_total {
	eeg_ref name, type; /* strings */
	uint64_t count;
	int64_t total_ns;
	int64_t self_ns; /* without the ops inside it */
};

/* Lists are worst first, but for the ranks. The steps are those of the first
 * rank. */
struct eeg_steps {
	EEG_LIST(struct eeg_step) steps;
	int64_t startup_ns;
	int64_t p50_ns, p99_ns;
	EEG_LIST(struct eeg_rank) ranks;
	EEG_LIST(struct eeg_straggler) stragglers;
	EEG_LIST(struct eeg_op_total) ops;
	struct eeg_histogram
		queueing; /* from a task's scheduling to its start */
	const struct eeg_trace *trace;
};

/* Whether it has any event that could mark a step; from the tables alone. */
bool eeg_may_have_steps(const struct eeg_trace *trace);

/* It must stay where it is. */
void eeg_find_steps(struct eeg_steps *steps, struct eeg_trace *trace,
		    const struct eeg_selection *selection);

/* As eeg_find_path(). */
bool eeg_find_step_path(struct eeg_path *path, struct eeg_trace *trace,
			const struct eeg_step *step);

enum eeg_marker eeg_marker_of(const struct eeg_trace *trace, eeg_ref site);

/* From the end of its first mark to that of its last. */
int64_t eeg_stepping_ns(const struct eeg_rank *rank);

const char *eeg_phase_name(enum eeg_phase phase);

void eeg_steps_free(struct eeg_steps *steps);

#endif
