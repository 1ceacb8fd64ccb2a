/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/merge/runs.h"

#include "format/process_file.h"
#include "tools/trace/timeline.h"

struct tree {
	uint64_t id;
	int64_t start_ns;
	int64_t end_ns;
	eeg_ref host; /* of its earliest process */
};

static int compare_trees(const void *left, const void *right)
{
	const struct tree *a = left, *b = right;

	return EEG_ORDER(a->start_ns, b->start_ns);
}

void eeg_number_runs(struct eeg_trace *trace)
{
	struct eeg_timeline *timelines = eeg_timelines_of(trace);
	uint64_t *last_run_on = eeg_alloc(trace->hosts.count, sizeof(uint64_t));
	EEG_LIST(struct tree) trees = { 0 };
	struct eeg_map by_id = { 0 };
	int64_t busy_until = INT64_MIN;
	uint64_t run = 1;

	eeg_for_each_row(process, &trace->processes) {
		struct tree own = { process->tree_id,
				    eeg_aligned_ns(&timelines[process->host],
						   process->start_ns),
				    eeg_aligned_ns(&timelines[process->host],
						   process->end_ns),
				    process->host };
		uint64_t index = eeg_map_get(&by_id, own.id);
		struct tree *tree = index ? &trees.items[index - 1] : NULL;

		if (process->ending == EEG_ENDING_STILL_RUNNING &&
		    !(process->remarks & EEG_REMARK_DETACHED))
			own.end_ns = INT64_MAX;
		if (!tree) {
			eeg_list_add(&trees, own);
			eeg_map_put(&by_id, own.id, trees.count);
			continue;
		}
		own.end_ns = tree->end_ns = EEG_MAX(tree->end_ns, own.end_ns);
		if (own.start_ns < tree->start_ns)
			*tree = own;
	}
	eeg_list_sort(&trees, compare_trees);
	eeg_for_each(tree, &trees) {
		run += tree->start_ns > busy_until &&
		       last_run_on[tree->host] == run;
		last_run_on[tree->host] = run;
		busy_until = EEG_MAX(busy_until, tree->end_ns);
		eeg_map_put(&by_id, tree->id, run);
	}
	eeg_for_each_row(process, &trace->processes)
		process->run = eeg_map_get(&by_id, process->tree_id);
	eeg_overview(trace)->runs = run;
	eeg_map_free(&by_id);
	eeg_list_free(&trees);
	free(last_run_on);
	free(timelines);
}
