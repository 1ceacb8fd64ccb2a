/* SPDX-License-Identifier: Apache-2.0 */
/* A snapshot's processes and threads. */
#include <string.h>

#include "format/process_file.h"
#include "tools/analysis/stacks.h"
#include "tools/render/json.h"
#include "tools/top/snapshot_json.h"
#include "tools/trace/gaps.h"

struct process_view {
	const struct eeg_stuck_thread *foremost;
	int64_t activity_ns[EEG_ACTIVITY_COUNT];
	double run_queue;
	bool has_run_queue;
	uint64_t threads;
	const char *gap; /* why it is not recording now */
};

struct lister {
	struct eeg_json *json;
	struct eeg_snapshot *snapshot;
	struct eeg_trace *trace;
	struct eeg_meter *meter;
	struct process_view *processes;
};

static bool is_running(const struct eeg_process *process)
{
	return process->ending == EEG_ENDING_STILL_RUNNING;
}

static void put_share(struct eeg_json *json, const char *name, double share)
{
	eeg_json_double_if(json, name, share >= 0, "%.4f", share);
}

static void put_shares(const struct lister *lister, eeg_ref process,
		       const int64_t *activity_ns)
{
	double whole = 0;

	for (int i = 0; i < EEG_ACTIVITY_COUNT; i++)
		whole += (double)activity_ns[i];
	eeg_json_open_object(lister->json, "shares");
	for (int i = 0; i < EEG_ACTIVITY_COUNT && whole > 0 &&
			!lister->processes[process].gap;
	     i++) {
		if (activity_ns[i] <= 0)
			continue;
		put_share(lister->json, eeg_activity_name(i),
			  (double)activity_ns[i] / whole);
	}
	eeg_json_close_object(lister->json);
}

static void put_function(const struct lister *lister, const char *key,
			 eeg_ref site)
{
	eeg_json_words(lister->json, key,
		       eeg_stack_words(lister->trace,
				       lister->trace->sites.rows[site].stack));
}

/* A call from before the interval says nothing of where a thread runs now. */
static eeg_ref present_site(const struct lister *lister,
			    const struct eeg_stuck_thread *thread)
{
	const struct eeg_snapshot *snapshot = lister->snapshot;
	eeg_ref busiest = eeg_map_get(&snapshot->profile.busiest_of_threads,
				      thread->thread);

	return busiest && !thread->is_in_call &&
			       !snapshot->summary.threads[thread->thread]
					.calls ?
		       busiest :
		       thread->site;
}

static void put_whereabouts(const struct lister *lister,
			    const struct eeg_stuck_thread *thread)
{
	struct eeg_trace *trace = lister->trace;
	struct eeg_json *json = lister->json;

	eeg_put_stuck_fields(json, trace, thread);
	eeg_json_text(json, "last", eeg_site_name(trace, thread->site));
	put_function(lister, "function", present_site(lister, thread));
	eeg_json_bool(json, "deadlocked", thread->is_in_cycle);
	if (!thread->awaited)
		eeg_put_ends(json, trace, thread->wait.channel, false);
}

/* The one that says most about its process. They come worst first. */
static bool outranks(const struct lister *lister,
		     const struct eeg_stuck_thread *thread,
		     const struct eeg_stuck_thread *other)
{
	const struct eeg_thread_total *totals =
		lister->snapshot->summary.threads;

	if (!other || other->is_in_cycle || other->sure_waiters)
		return !other;
	return totals[thread->thread].calls != totals[other->thread].calls ?
		       totals[thread->thread].calls >
			       totals[other->thread].calls :
		       thread->thread < other->thread;
}

static void put_thread(const struct lister *lister,
		       const struct eeg_stuck_thread *thread)
{
	const struct eeg_thread *row =
		&lister->trace->threads.rows[thread->thread];
	const struct eeg_process *process =
		eeg_process_of(lister->trace, thread->thread);
	const struct eeg_thread_total *total =
		&lister->snapshot->summary.threads[thread->thread];
	struct process_view *view = &lister->processes[row->process];
	struct eeg_usage usage = { -1, -1 };

	if (lister->meter && is_running(process))
		usage = eeg_thread_usage(lister->meter, (uint32_t)process->pid,
					 (uint32_t)row->tid);
	view->run_queue += EEG_MAX(usage.run_queue, 0);
	view->has_run_queue |= usage.run_queue >= 0;
	view->threads += !thread->has_ended;
	view->foremost = outranks(lister, thread, view->foremost) ?
				 thread :
				 view->foremost;
	eeg_json_open_object(lister->json, NULL);
	eeg_put_thread_fields(lister->json, lister->trace, thread->thread);
	eeg_put_program(lister->json, lister->trace, row->process);
	put_whereabouts(lister, thread);
	put_function(lister, "busy_in",
		     eeg_map_get(&lister->snapshot->profile.busiest_of_threads,
				 thread->thread));
	put_share(lister->json, "cpu", usage.cpu);
	put_share(lister->json, "run_queue", usage.run_queue);
	put_shares(lister, row->process, total->activity_ns);
	eeg_json_close_object(lister->json);
}

static const char *state_of(const struct lister *lister, eeg_ref row)
{
	const struct eeg_follower *follower = lister->snapshot->follower;

	if (is_running(&lister->trace->processes.rows[row]))
		return lister->processes[row].gap ? "unrecorded" : "running";
	return follower && !eeg_follower_has_done_with(follower, row) ?
		       "unknown" :
		       "ended";
}

static double cpu_of(const struct lister *lister,
		     const struct eeg_process *process)
{
	if (lister->meter && is_running(process))
		return eeg_process_cpu(lister->meter, (uint32_t)process->pid);
	/* Its total is for its whole life, which must lie within the snapshot.
	 */
	return process->cpu_ns && process->start_ns >=
					  lister->snapshot->window.from_ns ?
		       (double)process->cpu_ns /
			       (double)lister->snapshot->interval_ns :
		       -1;
}

static void put_process(const struct lister *lister,
			const struct eeg_process_total *total)
{
	const struct eeg_process *process =
		&lister->trace->processes.rows[total->process];
	const struct process_view *view = &lister->processes[total->process];
	struct eeg_json *json = lister->json;
	size_t count;
	const struct eeg_call_total *calls = eeg_calls_of(
		&lister->snapshot->summary, total->process, &count);
	uint64_t made = total->calls;

	for (size_t i = 0; i < count; i++)
		made -= calls[i].unfinished;
	eeg_json_open_object(json, NULL);
	eeg_put_process_fields(json, lister->trace, total->process);
	eeg_put_program(json, lister->trace, total->process);
	eeg_json_text(json, "state", state_of(lister, total->process));
	eeg_put_tags_field(json, eeg_string(lister->trace, process->tags));
	eeg_json_uint(json, "execs", process->exec_count);
	eeg_json_uint(json, "threads",
		      view->threads ? view->threads : total->threads);
	put_function(
		lister, "busy_in",
		eeg_map_get(&lister->snapshot->profile.busiest_of_processes,
			    total->process));
	put_share(json, "cpu", cpu_of(lister, process));
	put_share(json, "run_queue",
		  view->has_run_queue ? view->run_queue : -1);
	put_shares(lister, total->process, view->activity_ns);
	eeg_put_rate(json, lister->snapshot, "calls", (double)made);
	if (view->foremost) {
		eeg_json_uint(
			json, "tid",
			lister->trace->threads.rows[view->foremost->thread]
				.tid);
		put_whereabouts(lister, view->foremost);
	}
	eeg_json_close_object(json);
}

static void survey_processes(struct lister *lister)
{
	const struct eeg_trace *trace = lister->trace;
	eeg_gaps *gaps = eeg_find_gaps(trace);

	for (eeg_ref row = 1; row < trace->threads.count; row++)
		for (int i = 0; i < EEG_ACTIVITY_COUNT; i++)
			lister->processes[trace->threads.rows[row].process]
				.activity_ns[i] +=
				lister->snapshot->summary.threads[row]
					.activity_ns[i];
	for (eeg_ref row = 1; lister->meter && row < trace->processes.count;
	     row++)
		eeg_for_each(gap, &gaps[row])
			if (gap->from != INT64_MIN &&
			    gap->to >=
				    lister->snapshot->window.to_ns -
					    lister->snapshot->interval_ns / 2)
				lister->processes[row].gap = gap->why;
	eeg_gaps_free(gaps, trace);
}

void eeg_put_tasks(struct eeg_json *json, struct eeg_snapshot *snapshot,
		   struct eeg_meter *meter)
{
	struct lister lister = { json, snapshot, snapshot->trace, meter,
				 eeg_alloc(snapshot->trace->processes.count,
					   sizeof(*lister.processes)) };

	survey_processes(&lister);
	eeg_json_open_array(json, "threads");
	eeg_for_each(thread, &snapshot->stuck.threads)
		put_thread(&lister, *thread);
	eeg_json_close_array(json);
	eeg_json_open_array(json, "processes");
	eeg_for_each(total, &snapshot->summary.processes)
		put_process(&lister, total);
	eeg_json_close_array(json);
	free(lister.processes);
}
