/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A job is a process that no selected one started, with its descendants. The
 * run ends with the last job, unless that is a server of other jobs: a server
 * ends when it is told to, so the run then ends with its last client.
 */
#include "tools/analysis/path/ends.h"

#include <inttypes.h>

#include "format/process_file.h"
#include "tools/trace/seeker.h"
#include "tools/trace/services.h"

struct job {
	int64_t end;
	/* Bytes that it received as a server. */
	uint64_t from_jobs;
	uint64_t from_strangers;
	int64_t clients_end;
	int64_t clients_ns;
};

struct chooser {
	struct eeg_trace *trace;
	struct eeg_graph *graph;
	const struct eeg_kinship *kinship;
	const struct eeg_selection *selection;
	eeg_ref *roots;	  /* by process; 0 if it is not selected */
	struct job *jobs; /* by root */
};

static bool is_selected(const struct chooser *chooser, eeg_ref process)
{
	return process && chooser->kinship->of[process].main_thread &&
	       eeg_selects_process(chooser->selection, chooser->trace,
				   &chooser->trace->processes.rows[process]);
}

static eeg_ref image_at(const struct eeg_kinship *kinship, eeg_ref process,
			int64_t ts)
{
	const struct eeg_kin *of = kinship->of;

	for (process = of[process].last_image;
	     of[process].previous_image && of[process].start_ts >= ts;)
		process = of[process].previous_image;
	return process;
}

eeg_ref eeg_last_thread_of(struct eeg_graph *graph, eeg_ref process)
{
	const struct eeg_kinship *kinship = eeg_graph_kinship(graph);
	const struct eeg_kin *kin = &kinship->of[process];
	bool exited = kinship->trace->processes.rows[process].ending ==
		      EEG_ENDING_EXIT;
	uint16_t idle = exited ? EEG_SEGMENT_OPEN : 0,
		 main = eeg_last_segment(graph, kin->main_thread).flags;
	eeg_ref best = kin->main_thread;
	int64_t latest = INT64_MIN;

	for (size_t i = 0;
	     (main & (EEG_SEGMENT_LAST | idle)) && i < kin->thread_count; i++) {
		eeg_ref row = kinship->threads[kin->first_thread + i];
		struct eeg_segment last = eeg_last_segment(graph, row);
		int64_t ts =
			last.flags & EEG_SEGMENT_LAST ? last.to : last.from;

		if (row != kin->main_thread && !(last.flags & idle) &&
		    ((main & EEG_SEGMENT_LAST) ||
		     !(last.flags & EEG_SEGMENT_LAST)) &&
		    ts > latest) {
			latest = ts;
			best = row;
		}
	}
	return best;
}

eeg_ref eeg_earlier_job(const struct eeg_graph *graph,
			const struct eeg_path_ends *ends, eeg_ref process,
			int64_t ts)
{
	const struct eeg_kinship *kinship = eeg_graph_kinship(graph);
	const struct eeg_process *rows = kinship->trace->processes.rows;
	const struct eeg_kin *of = kinship->of;
	eeg_ref best = 0;

	eeg_for_each(job, &ends->jobs)
		if (of[*job].start_ts < ts &&
		    rows[*job].run == rows[process].run &&
		    (!best || of[of[*job].last_image].end_ts >
				      of[of[best].last_image].end_ts))
			best = *job;
	return best ? image_at(kinship, best, ts) : 0;
}

static bool has_exited(const struct chooser *chooser, eeg_ref process)
{
	return chooser->trace->processes
		       .rows[chooser->kinship->of[process].last_image]
		       .ending == EEG_ENDING_EXIT;
}

static int64_t start_of(const struct chooser *chooser, eeg_ref process)
{
	return EEG_MAX(chooser->kinship->of[process].start_ts,
		       chooser->selection->from_ns);
}

static int64_t end_of(const struct chooser *chooser, eeg_ref process)
{
	int64_t end =
		chooser->kinship->of[chooser->kinship->of[process].last_image]
			.end_ts;

	return chooser->selection->to_ns ?
		       EEG_MIN(end, chooser->selection->to_ns) :
		       end;
}

/* One that was killed while it waited is known to have lived as long as its
 * descendants. */
static void find_jobs(struct chooser *chooser)
{
	eeg_for_each(row, &chooser->kinship->by_start) {
		const struct eeg_kin *kin = &chooser->kinship->of[*row];
		eeg_ref root = chooser->roots[kin->previous_image ?
						      kin->previous_image :
						      kin->parent];

		if (!is_selected(chooser, *row))
			continue;
		root = chooser->roots[*row] = root ? root : *row;
		if (root == *row ||
		    (!has_exited(chooser, root) &&
		     (eeg_last_segment(chooser->graph,
				       chooser->kinship
					       ->of[chooser->kinship->of[root]
							    .last_image]
					       .main_thread)
			      .flags &
		      EEG_SEGMENT_OPEN)))
			chooser->jobs[root].end = EEG_MAX(
				chooser->jobs[root].end, end_of(chooser, *row));
	}
}

static bool is_served_by(const struct eeg_trace *trace,
			 const struct eeg_flow *flow)
{
	const struct eeg_channel *channel =
		&trace->channels.rows[flow->channel];

	return eeg_channel_has_datagrams(channel->type) ?
		       !channel->peer_port && !channel->peer_inode :
		       eeg_role_of(trace, flow->channel, 0) == EEG_ROLE_SERVER;
}

static void find_clients(struct chooser *chooser)
{
	struct eeg_map counted = { 0 };

	eeg_for_each_row(flow, &chooser->trace->flows) {
		eeg_ref server = chooser->roots[flow->process],
			client = chooser->roots[flow->peer_process];
		struct job *job = &chooser->jobs[server];

		if (!server || server == client ||
		    !is_served_by(chooser->trace, flow))
			continue;
		*(client ? &job->from_jobs : &job->from_strangers) +=
			flow->bytes;
		if (!client || eeg_map_get(&counted, server << 32 | client))
			continue;
		eeg_map_put(&counted, server << 32 | client, 1);
		job->clients_end =
			EEG_MAX(job->clients_end, chooser->jobs[client].end);
		job->clients_ns += EEG_MAX(chooser->jobs[client].end -
						   start_of(chooser, client),
					   0);
	}
	eeg_map_free(&counted);
}

/* How long the job's last thread went on, of its own accord, after `ts`. */
static int64_t own_time_after(const struct chooser *chooser, eeg_ref root,
			      int64_t ts)
{
	struct eeg_track track = eeg_track_of(
		chooser->graph, EEG_LAYER_CALLS,
		eeg_last_thread_of(chooser->graph,
				   chooser->kinship->of[root].last_image));
	const struct eeg_segment *segment;
	int64_t ns = 0;

	while ((segment = eeg_track_next_in(&track, ts, INT64_MAX))) {
		const struct eeg_edge *edge = eeg_main_edge(segment);

		if (edge ? chooser->roots[chooser->trace->threads
						  .rows[edge->track]
						  .process] == root &&
				    edge->kind == EEG_EDGE_JOIN :
			   segment->state != EEG_STATE_UNTRACED &&
				    segment->state != EEG_STATE_UNKNOWN &&
				    !(segment->flags & (EEG_SEGMENT_TIMED_OUT |
							EEG_SEGMENT_OPEN)))
			ns += segment->to - EEG_MAX(segment->from, ts);
	}
	return ns;
}

/* Its traced clients sent most of its input, or were there for most of its
 * life. A job that was asked something now and then, and did more of its own
 * afterwards, is none. */
static bool is_server(const struct chooser *chooser, eeg_ref root)
{
	const struct job *job = &chooser->jobs[root];

	return job->clients_ns &&
	       (job->from_jobs > job->from_strangers ||
		(has_exited(chooser, root) && job->clients_end < job->end &&
		 job->clients_ns > (job->end - start_of(chooser, root)) / 2)) &&
	       (!has_exited(chooser, root) ||
		own_time_after(chooser, root, job->clients_end) <=
			job->clients_ns);
}

static eeg_ref choose_job(struct chooser *chooser, struct eeg_path_ends *ends)
{
	eeg_ref last = 0, last_server = 0;

	find_jobs(chooser);
	find_clients(chooser);
	for (eeg_ref row = 1; row < chooser->trace->processes.count; row++) {
		eeg_ref *best;

		if (chooser->roots[row] != row ||
		    (chooser->trace->processes.rows[row].remarks &
			     EEG_REMARK_PEER &&
		     !chooser->selection->pids.count))
			continue;
		best = is_server(chooser, row) ? &last_server : &last;
		if (best == &last && !chooser->selection->pids.count)
			eeg_list_add(&ends->jobs, row);
		if (chooser->jobs[row].end > start_of(chooser, row) &&
		    (!*best ||
		     chooser->jobs[row].end > chooser->jobs[*best].end))
			*best = row;
	}
	return last ? last : last_server;
}

/* A launcher that leaves its work to a daemon has ended, but the job has not.
 */
static eeg_ref choose_process(struct chooser *chooser,
			      struct eeg_path_ends *ends)
{
	eeg_ref job = choose_job(chooser, ends), last = job;

	ends->to = chooser->jobs[job].end;
	for (eeg_ref row = 1; row < chooser->trace->processes.count; row++)
		if (chooser->roots[row] &&
		    (!job || chooser->roots[row] == job) &&
		    end_of(chooser, row) > start_of(chooser, row) &&
		    (!last || end_of(chooser, row) > end_of(chooser, last)))
			last = row;
	if (job && end_of(chooser, last) - ends->to <=
			   ends->to - start_of(chooser, job))
		return job;
	ends->to = end_of(chooser, last);
	return last;
}

static bool choose_thread(struct chooser *chooser, struct eeg_path_ends *ends,
			  uint64_t tid)
{
	struct eeg_trace *trace = chooser->trace;
	struct eeg_segment last;
	int64_t born = 0;

	for (eeg_ref row = 1; row < trace->threads.count; row++) {
		const struct eeg_thread *thread = &trace->threads.rows[row];
		struct eeg_segment first;

		if (thread->tid != tid ||
		    !is_selected(chooser, thread->process))
			continue;
		if (ends->thread &&
		    eeg_process_of(trace, ends->thread)->host !=
			    trace->processes.rows[thread->process].host)
			return eeg_fail(trace,
					"--thread %" PRIu64
					": several hosts have one; add --host",
					tid);
		first = eeg_first_segment(chooser->graph, row);
		if (!ends->thread || first.from > born) {
			ends->thread = row;
			born = eeg_main_edge(&first) && first.edges->kind ==
								EEG_EDGE_START ?
				       first.to :
				       first.from;
		}
	}
	if (!ends->thread)
		return eeg_fail(trace,
				"--thread %" PRIu64
				": the trace has no such thread",
				tid);
	last = eeg_last_segment(chooser->graph, ends->thread);
	ends->from = EEG_MAX(ends->from, born);
	ends->to = chooser->selection->to_ns ?
			   EEG_MIN(last.to, chooser->selection->to_ns) :
			   last.to;
	return true;
}

static bool choose_event(struct chooser *chooser, struct eeg_path_ends *ends,
			 uint64_t id)
{
	struct eeg_seeker seeker;
	const struct eeg_event *event;
	bool is_found;

	eeg_seeker_init(&seeker, chooser->trace);
	event = eeg_seeker_find(&seeker, id);
	is_found = event && eeg_kind_is_shown(event->kind) &&
		   event->ts + event->dur >= ends->from;
	if (is_found) {
		ends->thread = event->thread;
		ends->from = ends->from || !event->dur ? ends->from : event->ts;
		ends->to = event->ts + event->dur;
	}
	eeg_seeker_free(&seeker);
	return is_found ||
	       eeg_fail(chooser->trace,
			"--event %" PRIu64 ": the %s has no such event", id,
			ends->from ? "window" : "trace");
}

/* EEG_DELAY asks that what comes before any thread's first record be left out.
 */
static int64_t end_of_delay(const struct chooser *chooser)
{
	int64_t first = INT64_MAX;

	for (eeg_ref row = 1; row < chooser->trace->threads.count; row++) {
		struct eeg_track calls =
			eeg_track_of(chooser->graph, EEG_LAYER_CALLS, row);
		const struct eeg_segment *segment;

		if (!(eeg_process_of(chooser->trace, row)->remarks &
		      EEG_REMARK_DELAYED))
			return 0;
		while ((segment = eeg_track_next(&calls)) &&
		       segment->from < first &&
		       ((segment->flags & EEG_SEGMENT_GAP) ||
			segment->from == segment->to))
			;
		first = segment ? EEG_MIN(first, segment->from) : first;
	}
	return first < INT64_MAX ? first : 0;
}

bool eeg_choose_ends(struct eeg_path_ends *ends, struct eeg_trace *trace,
		     const struct eeg_selection *selection,
		     const struct eeg_path_query *query)
{
	struct eeg_graph *graph = eeg_graph_of(trace);
	struct chooser chooser = { trace,     graph, eeg_graph_kinship(graph),
				   selection, NULL,  NULL };
	eeg_ref process, image;

	*ends = (struct eeg_path_ends){ .from = selection->from_ns };
	if (query->tid)
		return choose_thread(&chooser, ends, query->tid);
	if (query->event)
		return choose_event(&chooser, ends, query->event);
	chooser.roots =
		eeg_alloc(trace->processes.count, sizeof(*chooser.roots));
	chooser.jobs = eeg_alloc(trace->processes.count, sizeof(*chooser.jobs));
	process = choose_process(&chooser, ends);
	image = image_at(chooser.kinship, process, ends->to);
	ends->thread = ends->to < chooser.kinship->of[image].end_ts ?
			       chooser.kinship->of[image].main_thread :
			       eeg_last_thread_of(graph, image);
	if (!ends->from && end_of_delay(&chooser) < ends->to)
		ends->from = end_of_delay(&chooser);
	ends->is_window = ends->from || selection->to_ns;
	if (selection->pids.count)
		ends->from = EEG_MAX(ends->from,
				     chooser.kinship->of[process].start_ts);
	free(chooser.roots);
	free(chooser.jobs);
	return true;
}
