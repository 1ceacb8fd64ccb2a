/* SPDX-License-Identifier: Apache-2.0 */
#include <inttypes.h>

#include "format/attributes.h"
#include "tools/render/json.h"

static void put_end(struct eeg_json *json, const char *key,
		    const struct eeg_trace *trace,
		    const struct eeg_request_end *end)
{
	if (!end->thread) {
		eeg_json_null(json, key);
		return;
	}
	eeg_json_open_object(json, key);
	eeg_put_thread_fields(json, trace, end->thread);
	eeg_json_int(json, "ts", end->ts);
	eeg_json_int(json, "dur", end->end - end->ts);
	eeg_json_close_object(json);
}

void eeg_put_request_tags(struct eeg_json *json, const char *key,
			  const struct eeg_requests *requests,
			  const struct eeg_served *request)
{
	const struct eeg_annotation *notes = requests->notes.items;
	const struct eeg_trace *trace = requests->trace;

	eeg_json_open_object(json, key);
	for (uint32_t at = request->first_note; at; at = notes[at].next)
		if (eeg_is_standing_tag(requests, &notes[at]))
			eeg_json_text(json,
				      eeg_site_name(trace, notes[at].site),
				      eeg_string(trace, notes[at].value));
	eeg_json_close_object(json);
}

static void put_spans(struct eeg_json *json,
		      const struct eeg_requests *requests,
		      const struct eeg_served *request)
{
	const struct eeg_annotation *notes = requests->notes.items;

	eeg_json_open_array(json, "spans");
	for (uint32_t at = request->first_note; at; at = notes[at].next) {
		if (eeg_is_tag(requests, &notes[at]))
			continue;
		eeg_json_open_object(json, NULL);
		eeg_json_text(json, "name",
			      eeg_site_name(requests->trace, notes[at].site));
		eeg_json_int(json, "ts", notes[at].when.ts);
		eeg_json_int(json, "dur", notes[at].when.dur);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
}

static void put_request_fields(struct eeg_json *json,
			       const struct eeg_requests *requests,
			       uint32_t index)
{
	const struct eeg_served *request = &requests->all.items[index];
	const struct eeg_trace *trace = requests->trace;
	const struct eeg_process *process =
		eeg_process_of(trace, eeg_inner_end(request)->thread);

	eeg_json_text(json, "name", eeg_request_name(requests, request));
	eeg_json_text(json, "host", eeg_host_name(trace, process->host));
	eeg_json_int(json, "ts", eeg_start_of(request));
	eeg_json_int(json, "dur", eeg_latency_of(request));
	eeg_json_uint(json, "id", request->id);
	eeg_json_words(json, "trace_id",
		       eeg_format("%016" PRIx64 "%016" PRIx64,
				  request->trace_id[0], request->trace_id[1]));
	eeg_json_text(json, "service", eeg_string(trace, request->service));
	eeg_json_text(json, "link", eeg_parentage_name(request->parentage));
	eeg_json_text(json, "protocol", eeg_protocol_name(request->protocol));
	eeg_json_int_if(json, "status", request->status != EEG_NO_STATUS,
			request->status);
	eeg_json_uint(json, "bytes", request->bytes);
	eeg_json_int(json, "queued_ns", eeg_queued_ns(request));
	if (request->behind) {
		eeg_json_uint(json, "behind", request->behind);
		eeg_json_int(json, "behind_ns", request->behind_ns);
	}
	eeg_json_flag(json, "unanswered", !eeg_is_answered(request));
	eeg_json_flag(json, "may_lack_children", request->may_lack_children);
	put_end(json, "client", trace, &request->client);
	put_end(json, "server", trace, &request->server);
	eeg_put_request_tags(json, "tags", requests, request);
	put_spans(json, requests, request);
}

/* Without recursion, since the trace decides how deep a tree is. */
void eeg_put_tree_json(struct eeg_json *json, const char *key,
		       const struct eeg_requests *requests, uint32_t root)
{
	int depth = 0;

	for (uint32_t index = root; index;) {
		int open = depth + 1;

		eeg_json_open_object(json, index == root ? key : NULL);
		put_request_fields(json, requests, index);
		eeg_json_open_array(json, "children");
		index = eeg_next_in_tree(requests, root, index, &depth);
		for (; open > (index ? depth : 0); open--) {
			eeg_json_close_array(json);
			eeg_json_close_object(json);
		}
	}
}

static void put_kind(struct eeg_json *json, const struct eeg_requests *requests,
		     uint32_t kind)
{
	const struct eeg_operation *operation =
		&requests->operations.items[kind];

	eeg_json_text(json, "service",
		      eeg_string(requests->trace, operation->service));
	eeg_json_text(json, "operation",
		      eeg_string(requests->trace, operation->name));
}

static void put_latencies(struct eeg_json *json,
			  const struct eeg_histogram *latency, uint64_t errors,
			  int64_t total_ns)
{
	eeg_json_uint(json, "count", latency->count);
	eeg_json_uint(json, "errors", errors);
	eeg_json_int(json, "total_ns", total_ns);
	eeg_json_int_if(json, "p90_ns", latency->count,
			eeg_percentile(latency, 90));
	eeg_put_percentiles(json, "", latency);
}

static void put_contrast(struct eeg_json *json,
			 const struct eeg_requests *requests,
			 const struct eeg_contrast *contrast)
{
	eeg_json_open_object(json, NULL);
	put_kind(json, requests, contrast->kind);
	eeg_json_uint(json, "slow_trees", contrast->slow_trees);
	eeg_json_int(json, "slow_ns", contrast->slow_ns);
	eeg_json_int(json, "typical_ns", contrast->typical_ns);
	eeg_json_open_array(json, "differences");
	eeg_for_each(difference, &contrast->differences) {
		eeg_json_open_object(json, NULL);
		put_kind(json, requests, difference->kind);
		eeg_json_text(json, "part", eeg_leg_name(difference->type));
		eeg_json_double(json, "slow_ns", "%.0f", difference->slow_ns);
		eeg_json_double(json, "typical_ns", "%.0f",
				difference->typical_ns);
		eeg_json_double(json, "slow_count", "%.2f",
				difference->slow_count);
		eeg_json_double(json, "typical_count", "%.2f",
				difference->typical_count);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
	eeg_json_close_object(json);
}

void eeg_put_request_figures_json(struct eeg_json *json,
				  const struct eeg_requests *requests)
{
	eeg_json_uint(json, "trees", requests->trees);
	eeg_json_open_object(json, "links");
	for (int parentage = EEG_PARENT_CERTAIN; parentage < EEG_PARENTAGES;
	     parentage++)
		eeg_json_uint(json, eeg_parentage_name(parentage),
			      requests->by_parentage[parentage]);
	eeg_json_close_object(json);
	eeg_json_open_array(json, "operations");
	for (uint32_t kind = 0; kind < requests->operations.count; kind++) {
		const struct eeg_operation *operation =
			&requests->operations.items[kind];

		eeg_json_open_object(json, NULL);
		put_kind(json, requests, kind);
		eeg_json_uint(json, "unanswered", operation->unanswered);
		put_latencies(json, &operation->latency, operation->errors,
			      operation->total_ns);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
	eeg_json_open_array(json, "map");
	eeg_for_each(edge, &requests->edges) {
		eeg_json_open_object(json, NULL);
		eeg_json_text(json, "from",
			      eeg_string(requests->trace, edge->from));
		eeg_json_text(json, "to",
			      eeg_string(requests->trace, edge->to));
		put_latencies(json, &edge->latency, edge->errors,
			      edge->total_ns);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
	eeg_json_open_array(json, "services");
	eeg_for_each(service, &requests->services) {
		if (service->audience == EEG_AUDIENCE_NONE)
			continue;
		eeg_json_open_object(json, NULL);
		eeg_json_text(json, "service",
			      eeg_string(requests->trace, service->name));
		eeg_json_bool(json, "has_traced_clients",
			      service->audience == EEG_AUDIENCE_JOB);
		put_latencies(json, &service->latency, service->errors,
			      service->total_ns);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
	eeg_json_open_array(json, "contrasts");
	eeg_for_each(contrast, &requests->contrasts)
		put_contrast(json, requests, contrast);
	eeg_json_close_array(json);
}

void eeg_put_legs_json(struct eeg_json *json,
		       const struct eeg_requests *requests,
		       const eeg_legs *legs)
{
	eeg_json_open_array(json, "legs");
	eeg_for_each(leg, legs) {
		eeg_json_open_object(json, NULL);
		eeg_json_uint(json, "request",
			      requests->all.items[leg->request].id);
		eeg_json_text(json, "part", eeg_leg_name(leg->type));
		eeg_json_int(json, "ts", leg->when.ts);
		eeg_json_int(json, "dur", leg->when.dur);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
}
