/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/view/requests.h"

#include "tools/render/json.h"

#define TREES_MAX 500
#define ROWS_MAX 200
/* The analysis keeps every request in memory. */
#define EVENTS_MAX 5000000

static void put_span(struct eeg_json *json, eeg_ref thread, int64_t ts,
		     int64_t dur)
{
	eeg_json_uint(json, "thread", thread);
	eeg_json_int(json, "ts", ts);
	eeg_json_int(json, "dur", dur);
}

static void put_row(struct eeg_json *json, const struct eeg_requests *requests,
		    uint32_t index, int depth)
{
	const struct eeg_served *request = &requests->all.items[index];
	const char *behind =
		request->behind ?
			eeg_request_name(
				requests,
				&requests->all.items[request->behind]) :
			"";

	eeg_json_open_object(json, NULL);
	eeg_json_text(json, "name",
		      eeg_string(requests->trace, request->operation));
	eeg_json_text(json, "service",
		      eeg_string(requests->trace, request->service));
	eeg_json_text(json, "link", eeg_parentage_name(request->parentage));
	eeg_json_text(json, "behind", behind);
	eeg_json_uint(json, "id", index);
	eeg_json_int(json, "depth", depth);
	eeg_json_int(json, "queued_ns", eeg_queued_ns(request));
	eeg_json_bool(json, "failed",
		      eeg_has_failed(request) || !eeg_is_answered(request));
	eeg_put_request_tags(json, "tags", requests, request);
	put_span(json, eeg_inner_end(request)->thread,
		 eeg_outer_end(request)->ts, eeg_latency_of(request));
	eeg_json_close_object(json);
}

static void put_tree(struct eeg_json *json, const struct eeg_requests *requests,
		     uint32_t root)
{
	eeg_legs legs = { 0 };
	size_t rows = 0;
	int depth = 0;

	eeg_json_open_object(json, NULL);
	eeg_json_open_array(json, "rows");
	for (uint32_t index = root; index;
	     index = eeg_next_in_tree(requests, root, index, &depth))
		if (rows++ < ROWS_MAX)
			put_row(json, requests, index, depth);
	eeg_json_close_array(json);
	eeg_json_uint(json, "size", rows);
	eeg_json_open_array(json, "legs");
	eeg_find_legs(&legs, requests, root);
	for (size_t i = 0; i < EEG_MIN(legs.count, 4 * (size_t)ROWS_MAX); i++) {
		eeg_json_open_object(json, NULL);
		eeg_json_text(json, "part", eeg_leg_name(legs.items[i].type));
		eeg_json_uint(json, "request", legs.items[i].request);
		put_span(json, legs.items[i].when.thread, legs.items[i].when.ts,
			 legs.items[i].when.dur);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
	eeg_json_close_object(json);
	eeg_list_free(&legs);
}

void eeg_put_viewed_requests(struct eeg_json *json,
			     const struct eeg_scene *scene,
			     const struct eeg_selection *selection)
{
	struct eeg_requests requests = { 0 };
	bool is_too_large =
		scene->events > EVENTS_MAX && scene->trace->matches.count > 1;

	if (scene->events <= EVENTS_MAX)
		eeg_find_requests(&requests, scene->trace, selection,
				  (struct eeg_tree_sampling){ 0 });
	eeg_json_bool(json, "has_too_many_requests", is_too_large);
	eeg_json_uint(json, "tree_count", requests.trees);
	eeg_json_open_array(json, "trees");
	for (size_t i = 0; i < EEG_MIN(requests.roots.count, TREES_MAX); i++)
		put_tree(json, &requests, requests.roots.items[i]);
	eeg_json_close_array(json);
	eeg_requests_free(&requests);
}
