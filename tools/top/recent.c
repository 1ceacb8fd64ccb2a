/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/top/recent.h"

#include <string.h>

#include "tools/graph/build.h"
#include "tools/render/sentences.h"
#include "tools/trace/services.h"

/* These bound the work of one look. */
#define EVENTS_MAX 12000
#define BURST_MAX 100000
#define STEPS_MAX 20000
#define SERVICES_MAX 20
/* A request that took longer is missed. */
#define HISTORY_NS 60000000000

static void forget_rows(struct eeg_recent *recent)
{
	eeg_for_each(row, &recent->rows)
		free(row->words);
	recent->rows.count = 0;
}

/* Keeps the latest so many of those that have ended since then. */
static void forget_events(struct eeg_recent *recent, size_t count, int64_t ts)
{
	size_t kept = 0, first = recent->events.count -
				 EEG_MIN(count, recent->events.count);

	eeg_for_each(event, &recent->events) {
		if (event < recent->events.items + first || event->unfinished ||
		    event->ts + event->dur < ts)
			free((void *)event->details);
		else
			recent->events.items[kept++] = *event;
	}
	recent->events.count = kept;
}

void eeg_recent_begin(struct eeg_recent *recent, struct eeg_follower *follower)
{
	int64_t interval_ns = follower->to_ts - follower->from_ts;
	bool is_sliced = recent->slice_ns && recent->slice_ns < interval_ns;

	forget_rows(recent);
	forget_events(recent,
		      is_sliced || recent->renewals != follower->renewals ?
			      0 :
			      EVENTS_MAX,
		      follower->to_ts - HISTORY_NS);
	recent->renewals = follower->renewals;
	recent->from_ts = is_sliced ? follower->to_ts - recent->slice_ns :
				      follower->from_ts;
	recent->offered = 0;
}

void eeg_recent_take(struct eeg_recent *recent, const struct eeg_event *event)
{
	struct eeg_event copy;

	if (event->kind == EEG_KIND_COPY || event->kind == EEG_KIND_CHECKPOINT)
		return;
	recent->offered++;
	if ((event->ts + event->dur < recent->from_ts && recent->slice_ns) ||
	    recent->events.count >= BURST_MAX)
		return;
	copy = *event;
	copy.details = event->details_size ?
			       memcpy(eeg_alloc(event->details_size, 1),
				      event->details, event->details_size) :
			       NULL;
	copy.id = recent->events.count + 1;
	eeg_list_add(&recent->events, copy);
}

static int compare_events(const void *left, const void *right)
{
	const struct eeg_event *a = left, *b = right;

	return a->ts != b->ts ? EEG_ORDER(a->ts, b->ts) :
				EEG_ORDER(a->id, b->id);
}

static void add_rows(struct eeg_recent *recent, struct eeg_trace *trace,
		     const struct eeg_selection *selection,
		     const eeg_events *events)
{
	struct eeg_requests requests;

	eeg_find_requests(&requests, trace, selection,
			  (struct eeg_request_query){ .events = events });
	eeg_for_each(service, &requests.services) {
		struct eeg_recent_row row = {
			service->name,
			service->process,
			service->latency.count,
			service->errors,
			eeg_percentile(&service->latency, 50),
			eeg_percentile(&service->latency, 99),
			.words = NULL
		};
		struct eeg_blame blame;

		if (service->audience == EEG_AUDIENCE_NONE || !row.count ||
		    recent->rows.count == SERVICES_MAX)
			continue;
		eeg_blame_service(&blame, &requests, service, STEPS_MAX);
		if (blame.worst.count) {
			row.words = eeg_blamed_words(&requests, &blame,
						     blame.worst.items);
			row.stack = blame.worst.items->stack;
			row.share = (double)blame.worst.items->ns /
				    (double)blame.worst.items->whole_ns;
		}
		eeg_list_add(&recent->rows, row);
		eeg_blame_free(&blame);
	}
	eeg_requests_free(&requests);
}

void eeg_recent_end(struct eeg_recent *recent, struct eeg_follower *follower)
{
	struct eeg_trace *trace = &follower->trace;
	int64_t since = follower->from_ts, interval_ns;

	eeg_for_each_row(process, &trace->processes)
		if (!follower->from_ts)
			since = EEG_MIN(since ? since : INT64_MAX,
					process->start_ns);
	interval_ns = follower->to_ts - since;
	recent->slice_ns = recent->offered > EVENTS_MAX ?
				   (int64_t)((double)interval_ns * EVENTS_MAX /
					     (double)recent->offered) +
					   1 :
				   0;
	recent->covered_ns = follower->to_ts - recent->from_ts;
	eeg_list_sort(&recent->events, compare_events);
	eeg_for_each(event, &recent->events)
		event->id = (uint64_t)(event - recent->events.items) + 1;
	/* A burst that overran the slice has left holes in it. */
	if (recent->events.count >= BURST_MAX)
		forget_events(recent, 0, 0);
	if (!follower->from_ts || !recent->events.count ||
	    !eeg_has_role(trace, EEG_ROLE_SERVER))
		return;
	eeg_build_graph_over(trace, &recent->events);
	add_rows(recent, trace,
		 &(struct eeg_selection){ .from_ns = recent->from_ts },
		 &recent->events);
}

void eeg_recent_of_trace(struct eeg_recent *recent, struct eeg_trace *trace)
{
	forget_rows(recent);
	recent->covered_ns = EEG_MAX(eeg_overview(trace)->end_ns -
					     eeg_overview(trace)->origin_ns,
				     1);
	if (eeg_has_role(trace, EEG_ROLE_SERVER))
		add_rows(recent, trace, &(struct eeg_selection){ 0 }, NULL);
}

void eeg_recent_free(struct eeg_recent *recent)
{
	forget_rows(recent);
	forget_events(recent, 0, 0);
	eeg_list_free(&recent->rows);
	eeg_list_free(&recent->events);
}
