/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/view/requests.h"

#include <inttypes.h>

#include "tools/render/json.h"

#define TREES_MAX 500
#define ROWS_MAX 200
/* The analysis keeps every request in memory. */
#define EVENTS_MAX 5000000

static void put_span(FILE *out, eeg_ref thread, int64_t ts, int64_t dur)
{
	fprintf(out,
		",\"thread\":%" PRIu64 ",\"ts\":%" PRId64 ",\"dur\":%" PRId64
		"}",
		thread, ts, dur);
}

static void put_row(FILE *out, const struct eeg_requests *requests,
		    uint32_t index, int depth)
{
	const struct eeg_served *request = &requests->all.items[index];
	const char *behind =
		request->behind ?
			eeg_request_name(
				requests,
				&requests->all.items[request->behind]) :
			"";

	eeg_put_field(out, depth ? ",{" : "{", "name",
		      eeg_string(requests->trace, request->operation));
	eeg_put_field(out, ",", "service",
		      eeg_string(requests->trace, request->service));
	eeg_put_field(out, ",", "link", eeg_parentage_name(request->parentage));
	eeg_put_field(out, ",", "behind", behind);
	fprintf(out,
		",\"id\":%" PRIu32 ",\"depth\":%d,\"queued_ns\":%" PRId64
		",\"failed\":%s,\"tags\":",
		index, depth, eeg_queued_ns(request),
		eeg_has_failed(request) || !eeg_is_answered(request) ? "true" :
								       "false");
	eeg_put_request_tags(out, requests, request);
	put_span(out, eeg_inner_end(request)->thread,
		 eeg_outer_end(request)->ts, eeg_latency_of(request));
}

static void put_tree(FILE *out, const struct eeg_requests *requests,
		     uint32_t root)
{
	eeg_legs legs = { 0 };
	size_t rows = 0;
	int depth = 0;

	fputs("{\"rows\":[", out);
	for (uint32_t index = root; index;
	     index = eeg_next_in_tree(requests, root, index, &depth))
		if (rows++ < ROWS_MAX)
			put_row(out, requests, index, depth);
	fprintf(out, "],\"size\":%zu,\"legs\":[", rows);
	eeg_find_legs(&legs, requests, root);
	for (size_t i = 0; i < EEG_MIN(legs.count, 4 * (size_t)ROWS_MAX); i++) {
		eeg_put_field(out, i ? ",{" : "{", "part",
			      eeg_leg_name(legs.items[i].type));
		fprintf(out, ",\"request\":%" PRIu32, legs.items[i].request);
		put_span(out, legs.items[i].when.thread, legs.items[i].when.ts,
			 legs.items[i].when.dur);
	}
	fputs("]}", out);
	eeg_list_free(&legs);
}

void eeg_put_viewed_requests(FILE *out, const struct eeg_scene *scene,
			     const struct eeg_selection *selection)
{
	struct eeg_requests requests = { 0 };
	bool is_too_large =
		scene->events > EVENTS_MAX && scene->trace->matches.count > 1;

	if (scene->events <= EVENTS_MAX)
		eeg_find_requests(&requests, scene->trace, selection,
				  (struct eeg_tree_sampling){ 0 });
	fprintf(out,
		",\"has_too_many_requests\":%s,\"tree_count\":%" PRIu64
		",\"trees\":[",
		is_too_large ? "true" : "false", requests.trees);
	for (size_t i = 0; i < EEG_MIN(requests.roots.count, TREES_MAX); i++) {
		fputs(i ? "," : "", out);
		put_tree(out, &requests, requests.roots.items[i]);
	}
	fputc(']', out);
	eeg_requests_free(&requests);
}
