/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A server ends when it is told to, so its end says nothing of what was slow.
 * But a job may answer a monitor while it works, and a batch job has a
 * database: there the job's own end is what someone waits for.
 */
#include "tools/analysis/serving.h"

#include "tools/analysis/places.h"
#include "tools/analysis/stacks.h"
#include "tools/trace/services.h"

#define STEPS_MAX 3000000
#define SERVICES_MAX 2
/* A traced client that asks less often is a job, and no stand-in for users. */
#define LOAD_MIN 10

/* What threads did for themselves, outside any server of that name. */
static int64_t work_of(const struct eeg_requests *requests,
		       const struct eeg_path *path, eeg_ref server_name)
{
	int64_t ns = 0;

	eeg_for_each(cause, &path->causes)
		if (!(requests->thread_traits[cause->thread] &
		      EEG_THREAD_ANSWERS) &&
		    eeg_process_of(requests->trace, cause->thread)->name !=
			    server_name &&
		    (cause->state == EEG_STATE_RUNNING ||
		     cause->state == EEG_STATE_CPU ||
		     cause->state == EEG_STATE_DISK ||
		     cause->state == EEG_STATE_DEVICE))
			ns += cause->ns;
	return ns;
}

/* Whether the job's main thread worked on through the requests, which were
 * small beside that. */
static bool is_side_line(const struct eeg_requests *requests,
			 const struct eeg_selection *selection,
			 const struct eeg_path *job, int64_t first_ts,
			 int64_t total_ns)
{
	struct eeg_trace *trace = requests->trace;
	struct eeg_selection since = *selection;
	struct eeg_path later;
	int64_t ns;

	if (work_of(requests, job, 0) <= 2 * total_ns ||
	    first_ts >= job->end_ts ||
	    trace->threads.rows[job->last_thread].tid !=
		    eeg_process_of(trace, job->last_thread)->pid)
		return false;
	since.from_ns = EEG_MAX(since.from_ns, first_ts);
	eeg_find_path(&later, trace, &since, (struct eeg_path_query){ 0 });
	ns = work_of(requests, &later, 0);
	eeg_path_free(&later);
	return ns > 2 * total_ns && ns > (job->end_ts - since.from_ns) / 2;
}

static bool has_traced_clients(const struct eeg_requests *requests)
{
	eeg_for_each(service, &requests->services)
		if (service->audience == EEG_AUDIENCE_JOB)
			return true;
	return false;
}

static bool has_own_source(const struct eeg_trace *trace,
			   const struct eeg_path *path)
{
	int64_t ns = 0;

	eeg_for_each(cause, &path->causes)
		if (eeg_accepts_connections(trace, cause->thread) &&
		    (eeg_has_own_source(trace, cause->stack) || cause->asker))
			ns += cause->ns;
	return ns > path->path_ns / EEG_SHARE_DIVISOR;
}

static bool leads(const struct eeg_requests *requests,
		  const struct eeg_selection *selection,
		  const struct eeg_path *job, const struct eeg_blame *blame)
{
	const struct eeg_trace *trace = requests->trace;
	const struct eeg_service *service = blame->service;

	if (service->audience == EEG_AUDIENCE_OUTSIDE)
		return !is_side_line(requests, selection, job,
				     service->first_ts, service->total_ns) &&
		       (eeg_accepts_connections(trace, job->last_thread) ||
			!has_traced_clients(requests) ||
			service->total_ns > job->path_ns / EEG_SHARE_DIVISOR);
	/* A load generator does little of its own, and is aimed at a server
	 * that the user wrote. */
	return service->count >= LOAD_MIN &&
	       work_of(requests, job,
		       trace->processes.rows[service->process].name) <
		       job->path_ns / 2 &&
	       has_own_source(trace, &blame->path);
}

void eeg_find_serving(struct eeg_serving *serving, struct eeg_trace *trace,
		      const struct eeg_selection *selection,
		      const struct eeg_path *job)
{
	const struct eeg_requests *requests = &serving->requests;

	*serving = (struct eeg_serving){ 0 };
	if (!eeg_has_role(trace, EEG_ROLE_SERVER))
		return;
	eeg_find_requests(&serving->requests, trace, selection,
			  (struct eeg_request_query){ 0 });
	eeg_for_each(service, &requests->services) {
		struct eeg_blame blame;

		if (service->audience == EEG_AUDIENCE_NONE ||
		    !service->latency.count ||
		    serving->blames.count == SERVICES_MAX ||
		    (service->audience == EEG_AUDIENCE_JOB &&
		     service->total_ns <= job->path_ns / EEG_SHARE_DIVISOR) ||
		    (serving->blames.count &&
		     (service->count < LOAD_MIN ||
		      service->total_ns <=
			      serving->blames.items->service->total_ns /
				      EEG_SHARE_DIVISOR)))
			continue;
		eeg_blame_service(&blame, requests, service, STEPS_MAX);
		if (blame.worst.count)
			eeg_list_add(&serving->blames, blame);
		else
			eeg_blame_free(&blame);
	}
	if (serving->blames.count)
		serving->leads =
			leads(requests, selection, job, serving->blames.items);
	else
		serving->leads =
			requests->multiplexer &&
			eeg_accepts_connections(trace, job->last_thread) &&
			!is_side_line(requests, selection, job, job->start_ts,
				      0);
}

void eeg_serving_free(struct eeg_serving *serving)
{
	eeg_for_each(blame, &serving->blames)
		eeg_blame_free(blame);
	eeg_list_free(&serving->blames);
	eeg_requests_free(&serving->requests);
}

bool eeg_find_unit_path(struct eeg_path *path, struct eeg_trace *trace,
			const struct eeg_selection *selection,
			struct eeg_path_query query)
{
	struct eeg_serving serving;

	if (!eeg_find_path(path, trace, selection, query))
		return false;
	if (query.tid || query.event)
		return true;
	eeg_find_serving(&serving, trace, selection, path);
	if (eeg_leading_path(&serving)) {
		struct eeg_path job = *path;

		*path = serving.blames.items->path;
		serving.blames.items->path = job;
	}
	eeg_serving_free(&serving);
	return true;
}
