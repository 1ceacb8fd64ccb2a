/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What all the threads of a program did, where only the kernel saw it: one that
 * is static or in Go, or that eeg-record attached to.
 *
 * The critical path has little to follow there. It starts from a main thread
 * that may be idle, and goroutines hand work on with no trace at all:
 *
 *   main     |------------------- blocked --------------------|   the path
 *   worker   |-- f --|- blocked -|-- f --|- lock -|-- g --|
 *   worker       |---- f ----|------ blocked ------|-- f --|
 *
 * So this adds up every thread's time by the user's own function. Unlike the
 * path, the sum does not say whether anyone was waiting for that time.
 */
#ifndef EEG_TOOLS_ANALYSIS_WORKLOAD_H
#define EEG_TOOLS_ANALYSIS_WORKLOAD_H

#include "tools/analysis/uses.h"

/* Of a host's processes that have one name. Lists are largest first. */
struct eeg_workload {
	uint64_t program;
	eeg_ref thread; /* the first process's main one */
	uint64_t processes;
	uint64_t threads;
	int64_t start_ts;
	int64_t end_ts;
	int64_t life_ns; /* while any of them lived */
	int64_t cpu_ns;
	eeg_uses samples;    /* by site; these add up to that */
	eeg_uses computing;  /* the same, by function */
	eeg_uses hindrances; /* only those worth a sentence */
	eeg_uses waits;	     /* likewise; those that ended come first */
	bool is_go;
	bool is_watched; /* it, or an ancestor, was attached to */
	bool leads;	 /* it says more than the path does */
	bool is_notable; /* beside the whole of the selection */
};

/* Those that lead come first, and then the busiest. */
typedef EEG_LIST(struct eeg_workload) eeg_workloads;

/* Without the path of a job, only those that are watched can lead. */
eeg_workloads eeg_find_workloads(struct eeg_trace *trace,
				 const struct eeg_selection *selection,
				 const struct eeg_path *path);
void eeg_workloads_free(eeg_workloads *workloads);

/* Whether the threads computed enough for that to deserve blame. */
bool eeg_workload_is_busy(const struct eeg_workload *workload);

/* What a finding names first, or NULL. */
const struct eeg_use *eeg_chief_use(const struct eeg_workload *workload);

/* NULL unless the thread is of such a program. */
const struct eeg_workload *eeg_workload_of(const eeg_workloads *workloads,
					   const struct eeg_trace *trace,
					   eeg_ref thread);

/* Whether it is time in such a program that no sample or call explains. */
bool eeg_is_unexplained(const struct eeg_trace *trace,
			const struct eeg_cause *cause);

/* If any program's workload leads, replaces the path by those programs'
 * samples, and returns true. */
bool eeg_swap_path_for_samples(struct eeg_path *path, struct eeg_trace *trace,
			       const struct eeg_selection *selection);

#endif
