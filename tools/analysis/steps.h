/* SPDX-License-Identifier: Apache-2.0 */
/* The steps of a training job, or of any that repeats a collective.
 * docs/frameworks.md has the rules. */
#ifndef EEG_TOOLS_ANALYSIS_STEPS_H
#define EEG_TOOLS_ANALYSIS_STEPS_H

#include "format/attributes.h"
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

/* What can end a step. */
enum eeg_marker {
	EEG_MARKER_NONE,
	EEG_MARKER_COLLECTIVE,
	EEG_MARKER_RANGE,
	EEG_MARKER_FORWARD,
	EEG_MARKER_GRAPH,
	EEG_MARKER_OPTIMIZER,
};

/* Fewer steps than this have no steady state. */
#define EEG_STEADY_STEPS 5

struct eeg_step {
	struct eeg_episode when;
	uint64_t number; /* from 1, after the start-up, in the whole trace */
	int64_t phase_ns[EEG_PHASES];
};

typedef EEG_LIST(struct eeg_episode) eeg_episodes;

struct eeg_rank {
	eeg_ref process;
	enum eeg_marker marker;
	eeg_ref marker_site;
	eeg_episodes marks;
	uint64_t earlier_marks, later_marks; /* outside the window */
	int64_t phase_ns[EEG_PHASES];
	eeg_episodes inputs; /* while it was asking for a batch, in order */
	uint64_t ops;
	bool has_met;		/* another rank, in a collective */
	bool is_seen_enqueuing; /* and not arriving, at some of those */
	eeg_episodes lateness;	/* while others waited for it, in order */
	int64_t late_ns;	/* of those within its steps */
};

/* How some time is spread over the steps. The steps that count are those with
 * most of it: a stall keeps its size among any amount of jitter. */
struct eeg_rhythm {
	int64_t each_ns; /* their median; 0 if it says nothing */
	uint64_t steps;
	uint64_t period; /* not 0: they come this many steps apart */
};

enum eeg_part_kind {
	EEG_PART_PLACE, /* a function, or a line that waits */
	EEG_PART_MODEL, /* the work that the job is there to do */
	EEG_PART_INPUT,
	EEG_PART_CHORE,	     /* as its cause's reason says */
	EEG_PART_OCCASIONAL, /* code that only the slow steps run */
	EEG_PART_IMPORTS,
	EEG_PART_COMMUNICATION,
	EEG_PART_CPU,
	EEG_PART_RECORDER,
};

#define EEG_FUNCTIONS_MAX 3

/* The causes on a path that one sentence would tell of. */
struct eeg_part {
	enum eeg_part_kind kind;
	uint64_t key; /* the same for the same part of another path */
	const struct eeg_cause *cause; /* the one that stands for them */
	int64_t ns;
	int64_t function_ns; /* of that, in the user's function which that cause
				is in */
	int64_t cause_ns;    /* and of that, in its op or at its line */
	struct eeg_rhythm rhythm;
	eeg_ref stack; /* the cause's, or that of the user's code that waited
			  for it */
	/* A stack: of the occasional code, of what was compiled, or of the
	 * stage of tf.data. */
	eeg_ref under;
	/* Sites that are named for what was compiled, or for the functions that
	 * stages of that kind were given. The rest are 0. */
	eeg_ref functions[EEG_FUNCTIONS_MAX];
	int64_t cpu_ns; /* of its time, waiting for one */
	uint64_t busy_threads;
	uint64_t cpus;
};

struct eeg_division {
	struct eeg_path path;
	/* Most steps only queue their work, and a few wait for it all. */
	bool runs_ahead;
	EEG_LIST(struct eeg_part) parts; /* the most telling first */
};

/* One op, as two ranks ran it. */
struct eeg_larger_op {
	eeg_ref site; /* 0 if their tensors are alike */
	const struct eeg_rank *other;
	char shapes[2][EEG_SHAPES_MAX]; /* the straggler's first */
};

struct eeg_straggler {
	const struct eeg_rank *rank;
	struct eeg_rhythm rhythm;
	int64_t total_ns;
	struct eeg_episode worst;
	struct eeg_division why; /* blank past the first few stragglers */
	struct eeg_larger_op contrast;
	const struct eeg_rank *lighter; /* or NULL: one that runs fewer ops */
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
	/* The user's function that calls so many brief ops that their number is
	 * the cost, as a stack; or 0. And how many in a step. */
	eeg_ref swarm;
	uint64_t swarm_ops;
	struct eeg_histogram
		queueing; /* from a task's scheduling to its start */
	const struct eeg_trace *trace;
};

/* Where the time of a job with steps went. */
struct eeg_pace {
	uint64_t count; /* of the steady steps; 0 if they are not what it is
			   about */
	uint64_t first_number;
	int64_t p50_ns;
	struct eeg_episode typical; /* a step of that length */
	/* The first steps count as start-up for as long as they are slow. */
	struct eeg_division start_up, steady, ending;
};

/* It must stay where it is. */
void eeg_find_steps(struct eeg_steps *steps, struct eeg_trace *trace,
		    const struct eeg_selection *selection);

/* As eeg_find_path(). */
bool eeg_find_step_path(struct eeg_path *path, struct eeg_trace *trace,
			const struct eeg_step *step);

/* `job` is the path of the whole selection. */
void eeg_find_pace(struct eeg_pace *pace, struct eeg_trace *trace,
		   const struct eeg_steps *steps, const struct eeg_path *job);
void eeg_pace_free(struct eeg_pace *pace);

/* The cause that stands for most of its lateness, or NULL. */
static inline const struct eeg_part *
eeg_main_part(const struct eeg_straggler *straggler)
{
	return straggler->why.parts.count ? straggler->why.parts.items : NULL;
}

/* Of its own name or kind. A forward pass is known otherwise. */
enum eeg_marker eeg_marker_of(const struct eeg_trace *trace, eeg_ref site);

/* From the end of its first mark to that of its last. */
int64_t eeg_stepping_ns(const struct eeg_rank *rank);

const char *eeg_phase_name(enum eeg_phase phase);

void eeg_steps_free(struct eeg_steps *steps);

#endif
