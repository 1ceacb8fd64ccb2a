/* SPDX-License-Identifier: Apache-2.0 */
/* Choosing the thread and the moment at which a path ends. */
#include <inttypes.h>

#include "format/process_file.h"
#include "tools/analysis/path/history.h"

/* Clients that ran for less than both of these were only probing a server. */
#define CLIENT_NS 50000000
#define CLIENT_SHARE_DIVISOR 10

static bool is_selected(const struct eeg_history *history, eeg_ref process)
{
	return process && history->kinship.of[process].main_thread &&
	       eeg_selects_process(history->selection, history->trace,
				   &history->trace->processes.rows[process]);
}

/* Its first image, which no selected process started. */
static bool is_job(const struct eeg_history *history, eeg_ref process)
{
	const struct eeg_kin *kin = &history->kinship.of[process];

	return is_selected(history, process) &&
	       !is_selected(history, kin->parent) &&
	       !is_selected(history, kin->previous_image);
}

static bool is_client(const struct eeg_history *history, eeg_ref process)
{
	return is_job(history, process) &&
	       !history->processes[history->kinship.of[process].last_image]
			.listens;
}

static eeg_ref image_at(const struct eeg_history *history, eeg_ref process,
			int64_t ts)
{
	const struct eeg_kin *of = history->kinship.of;

	for (process = of[process].last_image;
	     of[process].previous_image && of[process].start_ts >= ts;)
		process = of[process].previous_image;
	return process;
}

eeg_ref eeg_last_thread_of(const struct eeg_history *history, eeg_ref process)
{
	const struct eeg_kin *kin = &history->kinship.of[process];
	const struct eeg_life *main = &history->lives[kin->main_thread];
	bool exited = history->trace->processes.rows[process].ending ==
		      EEG_ENDING_EXIT;
	eeg_ref best = kin->main_thread;
	int64_t latest = INT64_MIN;

	if (!main->has_ended && !(exited && main->is_blocked))
		return best;
	for (size_t i = 0; i < kin->thread_count; i++) {
		eeg_ref row = history->kinship.threads[kin->first_thread + i];
		const struct eeg_life *life = &history->lives[row];

		if (row != kin->main_thread && !(exited && life->is_blocked) &&
		    (main->has_ended || !life->has_ended) &&
		    life->told_until > latest) {
			latest = life->told_until;
			best = row;
		}
	}
	return best;
}

eeg_ref eeg_earlier_job(const struct eeg_history *history, eeg_ref process,
			int64_t ts)
{
	const struct eeg_kin *of = history->kinship.of;
	eeg_ref best = 0;

	for (eeg_ref row = 1; row < history->trace->processes.count; row++)
		if (of[row].start_ts < ts &&
		    history->trace->processes.rows[row].run ==
			    history->trace->processes.rows[process].run &&
		    is_client(history, row) &&
		    (!best || of[of[row].last_image].end_ts >
				      of[of[best].last_image].end_ts))
			best = row;
	return best ? image_at(history, best, ts) : 0;
}

/* One that was killed while it waited is known to have lived as long as its
 * children. */
static int64_t end_of(const struct eeg_history *history,
		      const struct eeg_map *tree_ends, eeg_ref process)
{
	eeg_ref last = history->kinship.of[process].last_image;
	const struct eeg_process *row = &history->trace->processes.rows[last];
	int64_t to_ns = history->selection->to_ns, end;

	if (row->ending != EEG_ENDING_EXIT &&
	    history->lives[history->kinship.of[last].main_thread].is_blocked)
		last = eeg_map_get(tree_ends, row->tree_id);
	end = history->kinship.of[last].end_ts;
	return to_ns ? EEG_MIN(end, to_ns) : end;
}

struct choice {
	eeg_ref process;
	int64_t end;
	int64_t total_ns;
};

static void consider(struct choice *choice, eeg_ref process, int64_t start,
		     int64_t end)
{
	choice->total_ns += end - start;
	if (!choice->process || end > choice->end) {
		choice->process = process;
		choice->end = end;
	}
}

/* A server ends when it is told to, so the run ends with its last client. */
static struct choice choose_process(const struct eeg_history *history)
{
	const struct eeg_trace *trace = history->trace;
	const struct eeg_kin *of = history->kinship.of;
	struct choice any = { 0 }, job = { 0 }, client = { 0 };
	struct eeg_map tree_ends = { 0 };
	int64_t first = INT64_MAX, enough_ns;

	for (eeg_ref row = 1; row < trace->processes.count; row++) {
		eeg_ref known = eeg_map_get(&tree_ends,
					    trace->processes.rows[row].tree_id);

		if (!known || of[row].end_ts > of[known].end_ts)
			eeg_map_put(&tree_ends,
				    trace->processes.rows[row].tree_id, row);
	}
	for (eeg_ref row = 1; row < trace->processes.count; row++) {
		int64_t start = EEG_MAX(of[row].start_ts,
					history->selection->from_ns),
			end = end_of(history, &tree_ends, row);

		if (!is_selected(history, row) || end <= start)
			continue;
		first = EEG_MIN(first, start);
		consider(&any, row, start, end);
		if (is_job(history, row))
			consider(&job, row, start, end);
		if (is_client(history, row))
			consider(&client, row, start, end);
	}
	eeg_map_free(&tree_ends);
	if (!any.process)
		return any;
	enough_ns = (any.end - first) / CLIENT_SHARE_DIVISOR;
	if (client.process && client.total_ns >= EEG_MIN(enough_ns, CLIENT_NS))
		return client;
	return job.process && job.total_ns >= enough_ns ? job : any;
}

static bool choose_thread(struct eeg_history *history,
			  struct eeg_path_ends *ends)
{
	const struct eeg_trace *trace = history->trace;
	const struct eeg_life *life;

	for (eeg_ref row = 1; row < trace->threads.count; row++) {
		const struct eeg_thread *thread = &trace->threads.rows[row];
		const struct eeg_process *other =
			eeg_process_of(trace, ends->thread);

		if (thread->tid != history->query.tid ||
		    !is_selected(history, thread->process))
			continue;
		if (ends->thread &&
		    other->host != trace->processes.rows[thread->process].host)
			return eeg_fail(history->trace,
					"--thread %" PRIu64
					": several hosts have one; add --host",
					thread->tid);
		if (!ends->thread || history->lives[row].born >
					     history->lives[ends->thread].born)
			ends->thread = row;
	}
	if (!ends->thread)
		return eeg_fail(history->trace,
				"--thread %" PRIu64
				": the trace has no such thread",
				history->query.tid);
	life = &history->lives[ends->thread];
	ends->from = EEG_MAX(ends->from, life->born);
	ends->to =
		life->has_ended ?
			life->told_until :
			history->kinship
				.of[trace->threads.rows[ends->thread].process]
				.end_ts;
	if (history->selection->to_ns)
		ends->to = EEG_MIN(ends->to, history->selection->to_ns);
	return true;
}

bool eeg_choose_ends(struct eeg_history *history, struct eeg_path_ends *ends)
{
	const struct eeg_selection *selection = history->selection;
	const struct eeg_event *event = &history->chosen;
	struct choice choice;
	eeg_ref image;

	*ends = (struct eeg_path_ends){ .from = selection->from_ns };
	if (history->query.tid)
		return choose_thread(history, ends);
	if (history->query.event && !event->id)
		return eeg_fail(history->trace,
				"--event %" PRIu64 ": the %s has no such event",
				history->query.event,
				selection->from_ns ? "window" : "trace");
	if (history->query.event) {
		*ends = (struct eeg_path_ends){ event->thread,
						selection->from_ns ||
								!event->dur ?
							selection->from_ns :
							event->ts,
						event->ts + event->dur, false };
		return true;
	}
	choice = choose_process(history);
	image = image_at(history, choice.process, choice.end);
	ends->thread = choice.end < history->kinship.of[image].end_ts ?
			       history->kinship.of[image].main_thread :
			       eeg_last_thread_of(history, image);
	ends->to = choice.end;
	ends->is_whole_run = !selection->pids.count;
	if (!ends->is_whole_run)
		ends->from =
			EEG_MAX(ends->from,
				history->kinship.of[choice.process].start_ts);
	return true;
}
