/* SPDX-License-Identifier: Apache-2.0 */
/* The few things about a trace that are most worth saying, the most pressing
 * first. */
#ifndef EEG_TOOLS_ANALYSIS_FINDINGS_H
#define EEG_TOOLS_ANALYSIS_FINDINGS_H

#include "tools/analysis/circumstances.h"
#include "tools/analysis/functions.h"
#include "tools/analysis/locks.h"
#include "tools/analysis/path.h"
#include "tools/analysis/serving.h"
#include "tools/analysis/spawning.h"
#include "tools/analysis/stall.h"
#include "tools/analysis/steps.h"
#include "tools/analysis/stuck.h"
#include "tools/analysis/workload.h"

enum eeg_finding_kind {
	/* Hangs. */
	EEG_FINDING_DEADLOCK,
	EEG_FINDING_INHERITED_LOCK,
	EEG_FINDING_ABANDONED_LOCK,
	EEG_FINDING_STARVED_POOL,
	EEG_FINDING_NO_WAKER,
	EEG_FINDING_STALL,
	EEG_FINDING_ABSENT_RANK,
	EEG_FINDING_AWAITED, /* by others, when the trace ended */
	/* Steps. */
	EEG_FINDING_LATE_RANK,
	EEG_FINDING_STEPS,
	/* The rest. */
	EEG_FINDING_START_UP,
	EEG_FINDING_ENDING, /* after the last step */
	EEG_FINDING_CAUSE,
	EEG_FINDING_SPAWNING,
	EEG_FINDING_RECORDER,
	EEG_FINDING_OPAQUE, /* the time is a process's, and no more is known */
	EEG_FINDING_SCATTERED, /* no one place has much of the time */
	EEG_FINDING_WORKLOAD,  /* of all the threads of a program */
	EEG_FINDING_LOCK,
	/* Requests. */
	EEG_FINDING_REQUESTS,
	EEG_FINDING_SLOW_TAIL,
	EEG_FINDING_UNFRAMED,
};

struct eeg_finding {
	enum eeg_finding_kind kind;
	struct eeg_episode example;
	eeg_ref stack;
	enum eeg_state state;
	unsigned evidence;
	int64_t ns;
	int64_t uncertain_ns;
	uint64_t
		other_processes; /* of the same program, that share its cause */
	int64_t after_ns; /* the run without this time; negative if that was not
			     asked */
	uint64_t count;	  /* of the pool's threads, or of busy ones; or the
			     recorder's chief enum   eeg_overhead_cause */
	/* What it is about, by its kind. */
	const struct eeg_stuck_thread *thread;
	const eeg_stuck_threads *cycle;
	const struct eeg_absence *absence;
	const struct eeg_cause *cause;
	const struct eeg_part *part;
	const struct eeg_blame *blame;
	const struct eeg_blamed *blamed;
	const struct eeg_workload *workload;
	/* Of time that is scattered: how much the cause's own place has; and
	 * the innermost function that most of it is under, if it has a name. */
	int64_t most_ns;
	struct eeg_function under;
	struct eeg_circumstances circumstances; /* of the first cause */
};

struct eeg_findings {
	EEG_LIST(struct eeg_finding) all;
	struct eeg_path path;
	struct eeg_serving serving;
	struct eeg_steps steps;
	struct eeg_pace pace;
	struct eeg_stuck stuck;
	struct eeg_stall stall;
	struct eeg_spawning spawning;
	struct eeg_locks locks;
	eeg_workloads workloads;
};

/* Zeroed, the query asks for no more of the path than the findings need. */
void eeg_find_findings(struct eeg_findings *findings, struct eeg_trace *trace,
		       const struct eeg_selection *selection,
		       struct eeg_path_query query);

void eeg_findings_free(struct eeg_findings *findings);

#endif
