/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/analysis/spawning.h"

#include "tools/analysis/places.h"

#define PROCESSES_MIN 50
/* A process that takes longer on average does more than start and end. */
#define SHORT_NS 10000000

/* Its nearest ancestor that lived for a good part of the path; 0 if it did so
 * itself. */
static eeg_ref starter_of(const struct eeg_kin *of, const struct eeg_path *path,
			  eeg_ref process)
{
	for (eeg_ref each = process; each;
	     each = of[of[each].first_image].parent)
		if (of[of[each].last_image].end_ts -
			    of[of[each].first_image].start_ts >=
		    path->path_ns / EEG_SHARE_DIVISOR)
			return each == process ? 0 : each;
	return 0;
}

static void count_processes(struct eeg_spawning *spawning,
			    const struct eeg_trace *trace,
			    const struct eeg_kin *of,
			    const struct eeg_path *path)
{
	struct eeg_map counts = { 0 };

	for (eeg_ref row = 1; row < trace->processes.count; row++) {
		eeg_ref name = trace->processes.rows[row].name;

		if (of[row].last_image != row ||
		    starter_of(of, path, row) != spawning->starter)
			continue;
		spawning->processes++;
		eeg_map_put(&counts, name, eeg_map_get(&counts, name) + 1);
	}
	for (eeg_ref *best = spawning->names;
	     best < spawning->names + EEG_SPAWNED_NAMES; best++) {
		eeg_for_each_row(process, &trace->processes)
			if (eeg_map_get(&counts, process->name) >
			    eeg_map_get(&counts, *best))
				*best = process->name;
		eeg_map_remove(&counts, *best);
	}
	eeg_map_free(&counts);
}

struct eeg_spawning eeg_find_spawning(struct eeg_trace *trace,
				      const struct eeg_path *path)
{
	const struct eeg_kin *of = eeg_graph_kinship(eeg_graph_of(trace))->of;
	struct eeg_spawning *by_starter = eeg_alloc(trace->processes.count,
						    sizeof(*by_starter)),
			    most = { 0 };

	eeg_for_each(cause, &path->causes) {
		eeg_ref starter = starter_of(
			of, path, trace->threads.rows[cause->thread].process);
		struct eeg_spawning *sum = &by_starter[starter];

		/* A sleep or a call to a server is a cause wherever it is made.
		 */
		if (!starter || (cause->state != EEG_STATE_RUNNING &&
				 cause->state != EEG_STATE_CPU &&
				 cause->state != EEG_STATE_RECORDER))
			continue;
		sum->starter = starter;
		sum->cause = sum->cause ? sum->cause : cause;
		sum->asker = sum->asker ? sum->asker : cause->asker;
		sum->ns += cause->ns;
		sum->recorder_ns +=
			cause->state == EEG_STATE_RECORDER ? cause->ns : 0;
		most = sum->ns > most.ns ? *sum : most;
	}
	free(by_starter);
	if (most.ns > path->path_ns / EEG_SCATTER_DIVISOR)
		count_processes(&most, trace, of, path);
	return most.processes >= PROCESSES_MIN &&
			       most.ns < SHORT_NS * (int64_t)most.processes ?
		       most :
		       (struct eeg_spawning){ 0 };
}
