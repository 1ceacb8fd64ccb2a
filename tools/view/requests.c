/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/view/requests.h"

#include "tools/render/json.h"

#define ROWS_MAX 200
/* Of the trees that the plot shows beside the slowest. */
#define PLOTTED_ROWS_MAX 6000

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
		request->behind_operation ?
			eeg_string(requests->trace, request->behind_operation) :
		request->behind ? "another request" :
				  "";

	eeg_json_open_object(json, NULL);
	eeg_json_text(json, "name",
		      eeg_string(requests->trace, request->operation));
	eeg_json_text(json, "service",
		      eeg_string(requests->trace, request->service));
	eeg_json_text(json, "link", eeg_parentage_name(request->parentage));
	eeg_json_text(json, "behind", behind);
	eeg_json_uint(json, "id", request->id);
	eeg_json_int(json, "depth", depth);
	eeg_json_int(json, "queued_ns", eeg_queued_ns(request));
	eeg_json_bool(json, "failed",
		      eeg_has_failed(request) || !eeg_is_answered(request));
	eeg_put_request_tags(json, "tags", requests, request);
	put_span(json, eeg_inner_end(request)->thread, eeg_start_of(request),
		 eeg_latency_of(request));
	eeg_json_close_object(json);
}

/* Returns how many rows it has. */
static size_t put_tree(struct eeg_json *json,
		       const struct eeg_requests *requests, uint32_t root)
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
		eeg_json_uint(json, "request",
			      requests->all.items[legs.items[i].request].id);
		put_span(json, legs.items[i].when.thread, legs.items[i].when.ts,
			 legs.items[i].when.dur);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
	eeg_json_close_object(json);
	eeg_list_free(&legs);
	return EEG_MIN(rows, ROWS_MAX);
}

/* A tree from each stratum in turn, so that every latency shows, however rare.
 */
static void put_plotted(struct eeg_json *json,
			const struct eeg_requests *requests,
			const struct eeg_service *service)
{
	size_t rows = 0;

	for (size_t turn = 0, before = SIZE_MAX;
	     rows != before && rows < PLOTTED_ROWS_MAX; turn++) {
		before = rows;
		for (size_t i = EEG_STRATA; i--;)
			if (turn < service->strata[i].roots.count)
				rows += put_tree(
					json, requests,
					service->strata[i].roots.items[turn]);
	}
}

void eeg_put_viewed_requests(struct eeg_json *json,
			     const struct eeg_serving *serving)
{
	const struct eeg_requests *requests = &serving->requests;
	const struct eeg_service *service =
		serving->blames.count	 ? serving->blames.items->service :
		requests->services.count ? requests->services.items :
					   NULL;

	eeg_json_uint(json, "tree_count", requests->trees);
	eeg_json_open_array(json, "trees");
	eeg_for_each(root, &requests->roots)
		put_tree(json, requests, *root);
	eeg_json_close_array(json);
	if (!service)
		return;
	eeg_json_open_object(json, "plot");
	eeg_json_text(json, "service",
		      eeg_string(requests->trace, service->name));
	eeg_json_bool(json, "leads", serving->leads);
	eeg_json_uint(json, "count", service->count);
	eeg_json_int(json, "p50_ns", eeg_percentile(&service->latency, 50));
	eeg_json_int(json, "p99_ns", eeg_percentile(&service->latency, 99));
	eeg_json_open_array(json, "trees");
	put_plotted(json, requests, service);
	eeg_json_close_array(json);
	eeg_json_close_object(json);
}
