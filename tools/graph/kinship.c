/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/graph/kinship.h"

#include "format/process_file.h"
#include "tools/trace/timeline.h"

/* Hosts that share a machine have clocks that are aligned only so well. */
#define CLOCK_SLACK_NS 50000000

static uint64_t key_of(const struct eeg_trace *trace, eeg_ref beside,
		       uint64_t namespace, uint64_t pid)
{
	eeg_ref host = trace->processes.rows[beside].host;

	return pid ^ (namespace ^ trace->hosts.rows[host].boot_id << 32) *
			     0x9e3779b97f4a7c15ULL;
}

static eeg_ref find_in(const struct eeg_kinship *kinship, eeg_ref beside,
		       uint64_t namespace, uint64_t pid, int64_t ts)
{
	const struct eeg_process *rows = kinship->trace->processes.rows;
	eeg_ref row =
		eeg_map_get(&kinship->latest_with_pid,
			    key_of(kinship->trace, beside, namespace, pid));

	while (row && kinship->of[row].start_ts >
			      ts + (rows[row].host == rows[beside].host ?
					    0 :
					    CLOCK_SLACK_NS))
		row = kinship->of[row].earlier_with_pid;
	return row;
}

eeg_ref eeg_kinship_find(const struct eeg_kinship *kinship, eeg_ref beside,
			 uint64_t pid, int64_t ts)
{
	return find_in(kinship, beside,
		       kinship->trace->processes.rows[beside].pid_namespace,
		       pid, ts);
}

static int compare_starts(const void *left, const void *right, void *kin)
{
	const struct eeg_kin *of = kin;
	eeg_ref a = *(const eeg_ref *)left, b = *(const eeg_ref *)right;

	return of[a].start_ts != of[b].start_ts ?
		       EEG_ORDER(of[a].start_ts, of[b].start_ts) :
		       EEG_ORDER(a, b);
}

static void relate(struct eeg_kinship *kinship, eeg_ref row)
{
	const struct eeg_process *rows = kinship->trace->processes.rows,
				 *process = &rows[row];
	uint64_t key = key_of(kinship->trace, row, process->pid_namespace,
			      process->pid);
	struct eeg_kin *kin = &kinship->of[row];
	eeg_ref before = kin->earlier_with_pid =
		eeg_map_get(&kinship->latest_with_pid, key);

	/* What it did between two attachments is not known. */
	if (before && !(rows[before].remarks & EEG_REMARK_DETACHED) &&
	    (rows[before].ending == EEG_ENDING_EXEC ||
	     (process->start_jiffies &&
	      rows[before].start_jiffies == process->start_jiffies)))
		kin->previous_image = before;
	else
		kin->parent =
			find_in(kinship, row,
				process->outer_pid ? process->outer_namespace :
						     process->pid_namespace,
				process->parent_pid, kin->start_ts);
	kin->first_image =
		kin->previous_image ? kinship->of[before].first_image : row;
	if (kin->previous_image)
		kinship->of[before].next_image = row;
	if (kin->parent) {
		kin->next_sibling = kinship->of[kin->parent].first_child;
		kinship->of[kin->parent].first_child = row;
	}
	eeg_map_put(&kinship->latest_with_pid, key, row);
	if (process->outer_pid)
		eeg_map_put(&kinship->latest_with_pid,
			    key_of(kinship->trace, row,
				   process->outer_namespace,
				   process->outer_pid),
			    row);
}

static void group_threads(struct eeg_kinship *kinship)
{
	const struct eeg_trace *trace = kinship->trace;
	size_t taken = 0;

	eeg_for_each_row(thread, &trace->threads)
		kinship->of[thread->process].thread_count += !thread->device;
	for (eeg_ref row = 0; row < trace->processes.count; row++) {
		kinship->of[row].first_thread = taken;
		taken += kinship->of[row].thread_count;
		kinship->of[row].thread_count = 0;
	}
	eeg_for_each_row(thread, &trace->threads) {
		struct eeg_kin *kin = &kinship->of[thread->process];
		eeg_ref row = eeg_row_number(&trace->threads, thread);

		if (thread->device)
			continue;
		kinship->threads[kin->first_thread + kin->thread_count++] = row;
		if (!kin->main_thread ||
		    thread->tid == trace->processes.rows[thread->process].pid)
			kin->main_thread = row;
	}
}

void eeg_kinship_init(struct eeg_kinship *kinship,
		      const struct eeg_trace *trace)
{
	struct eeg_timeline *timelines = eeg_timelines_of(trace);
	int64_t origin_ns = eeg_overview(trace)->origin_ns;

	*kinship = (struct eeg_kinship){
		.trace = trace,
		.of = eeg_alloc(trace->processes.count, sizeof(*kinship->of)),
		.threads = eeg_alloc(trace->threads.count, sizeof(eeg_ref)),
	};
	eeg_for_each_row(process, &trace->processes) {
		eeg_ref row = eeg_row_number(&trace->processes, process);

		kinship->of[row].start_ts =
			eeg_aligned_ns(&timelines[process->host],
				       process->forked_ns ? process->forked_ns :
							    process->start_ns) -
			origin_ns;
		kinship->of[row].end_ts =
			eeg_aligned_ns(&timelines[process->host],
				       process->end_ns) -
			origin_ns;
		if (!process->left_out)
			eeg_list_add(&kinship->by_start, row);
	}
	eeg_list_sort_with(&kinship->by_start, compare_starts, kinship->of);
	eeg_for_each(row, &kinship->by_start)
		relate(kinship, *row);
	for (size_t i = kinship->by_start.count; i--;) {
		struct eeg_kin *kin = &kinship->of[kinship->by_start.items[i]];

		kin->last_image = kin->last_image ? kin->last_image :
						    kinship->by_start.items[i];
		if (kin->previous_image)
			kinship->of[kin->previous_image].last_image =
				kin->last_image;
	}
	group_threads(kinship);
	free(timelines);
}

void eeg_kinship_free(struct eeg_kinship *kinship)
{
	eeg_list_free(&kinship->by_start);
	free(kinship->of);
	free(kinship->threads);
	eeg_map_free(&kinship->latest_with_pid);
}
