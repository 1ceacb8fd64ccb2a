/* SPDX-License-Identifier: Apache-2.0 */
/* Latencies by operation and by service, and the map of who calls whom. */
#include <string.h>

#include "tools/analysis/requests/tally.h"

#define SHORTEST_HEX_ID 8

static bool is_id(const char *segment, size_t length)
{
	return length &&
	       (strspn(segment, "0123456789") >= length ||
		(length >= SHORTEST_HEX_ID &&
		 strspn(segment, "0123456789abcdefABCDEF-") >= length));
}

static eeg_ref pattern_of(struct eeg_trace *trace, eeg_ref operation)
{
	const char *rest = eeg_string(trace, operation);
	size_t size;
	char *text;
	FILE *out = eeg_open_text(&text, &size);
	eeg_ref pattern;

	for (size_t length; *rest; rest += length) {
		length = *rest == '/' ? 1 : strcspn(rest, "/");
		if (is_id(rest, length))
			fputs("{id}", out);
		else
			fwrite(rest, 1, length, out);
	}
	fclose(out);
	pattern = eeg_intern(trace, text);
	free(text);
	return pattern;
}

static int compare_operations(const void *left, const void *right)
{
	return EEG_ORDER(((const struct eeg_operation *)right)->total_ns,
			 ((const struct eeg_operation *)left)->total_ns);
}

static int compare_edges(const void *left, const void *right)
{
	return EEG_ORDER(((const struct eeg_service_edge *)right)->total_ns,
			 ((const struct eeg_service_edge *)left)->total_ns);
}

static int compare_services(const void *left, const void *right)
{
	return EEG_ORDER(((const struct eeg_service *)right)->total_ns,
			 ((const struct eeg_service *)left)->total_ns);
}

static uint64_t operation_key(eeg_ref pattern, eeg_ref service)
{
	return pattern << 32 | service;
}

static void add_request(struct eeg_tally *tally,
			const struct eeg_served *request)
{
	struct eeg_requests *requests = tally->requests;
	struct eeg_operation *operation = eeg_list_entry(
		&requests->operations, &tally->operations,
		operation_key(request->pattern, request->service),
		(struct eeg_operation){ .service = request->service,
					.name = request->pattern });
	struct eeg_service_edge *edge = eeg_list_entry(
		&requests->edges, &tally->edges,
		(uint64_t)request->caller << 32 | request->service,
		(struct eeg_service_edge){ .from = request->caller,
					   .to = request->service });

	requests->by_parentage[request->parentage]++;
	requests->unframed += !request->operation;
	if (!eeg_is_answered(request)) {
		operation->unanswered++;
		return;
	}
	operation->errors += eeg_has_failed(request);
	operation->total_ns += eeg_latency_of(request);
	eeg_histogram_add(&operation->latency, eeg_latency_of(request));
	edge->errors += eeg_has_failed(request);
	edge->total_ns += eeg_latency_of(request);
	eeg_histogram_add(&edge->latency, eeg_latency_of(request));
}

static size_t stratum_of(int64_t ns)
{
	int doublings = 63 - __builtin_clzll((uint64_t)ns | 2);

	return (size_t)EEG_MIN(2 * doublings + (int)(ns >> (doublings - 1) & 1),
			       EEG_STRATA - 1);
}

static struct eeg_stratum *add_root(struct eeg_tally *tally,
				    const struct eeg_served *root)
{
	struct eeg_requests *requests = tally->requests;
	const struct eeg_trace *trace = requests->trace;
	enum eeg_audience audience = eeg_audience_of(tally, root);
	int64_t ns = EEG_MAX(eeg_latency_of(root), 0);
	struct eeg_service *service = eeg_list_entry(
		&requests->services, &tally->services,
		(uint64_t)root->service << 2 | audience,
		(struct eeg_service){
			root->service, audience,
			trace->threads.rows[root->server.thread].process,
			.first_ts = INT64_MAX });
	struct eeg_stratum *stratum = &service->strata[stratum_of(ns)];

	service->count++;
	service->stuck += !eeg_is_answered(root);
	service->errors += eeg_has_failed(root);
	service->total_ns += ns;
	service->first_ts = EEG_MIN(service->first_ts, eeg_start_of(root));
	service->last_ts = EEG_MAX(service->last_ts, eeg_start_of(root) + ns);
	if (eeg_is_answered(root) && !root->is_handshake)
		eeg_histogram_add(&service->latency, ns);
	requests->unstamped +=
		audience == EEG_AUDIENCE_OUTSIDE &&
		trace->channels.rows[root->server.channel].type !=
			EEG_CHANNEL_TCP;
	if (!stratum->count++)
		*stratum = (struct eeg_stratum){ 1, .least_ns = ns,
						 .rank_max = UINT64_MAX };
	stratum->total_ns += ns;
	stratum->least_ns = EEG_MIN(stratum->least_ns, ns);
	return stratum;
}

void eeg_tally_tree(struct eeg_tally *tally, struct eeg_requests *batch,
		    uint32_t root)
{
	struct eeg_served *all = batch->all.items;

	tally->requests->trees++;
	tally->requests->kept_trees += all[root].is_kept;
	for (uint32_t index = root; index;
	     index = eeg_next_in_tree(batch, root, index, NULL)) {
		struct eeg_served *request = &all[index];

		if (request->is_handshake)
			request->operation = (uint32_t)eeg_intern(
				batch->trace, "TLS handshake");
		request->pattern = (uint32_t)eeg_map_get(&tally->patterns,
							 request->operation);
		if (!request->pattern && request->operation) {
			request->pattern = (uint32_t)pattern_of(
				batch->trace, request->operation);
			eeg_map_put(&tally->patterns, request->operation,
				    request->pattern);
		}
		add_request(tally, request);
	}
	eeg_offer_tree(tally, batch, root,
		       eeg_is_answered(&all[root]) || all[root].is_stuck ?
			       add_root(tally, &all[root]) :
			       NULL);
}

void eeg_tally_finish(struct eeg_tally *tally)
{
	struct eeg_requests *requests = tally->requests;

	eeg_prune_retained(tally);
	eeg_list_sort(&requests->operations, compare_operations);
	eeg_list_sort(&requests->edges, compare_edges);
	eeg_list_sort(&requests->services, compare_services);
	eeg_for_each(operation, &requests->operations)
		eeg_map_put(&tally->operations,
			    operation_key(operation->name, operation->service),
			    (uint64_t)(operation - requests->operations.items) +
				    1);
	eeg_for_each(request, &requests->all)
		if (request->id)
			request->kind =
				(uint32_t)eeg_map_get(
					&tally->operations,
					operation_key(request->pattern,
						      request->service)) -
				1;
	eeg_find_contrasts(requests);
	eeg_map_free(&tally->patterns);
	eeg_map_free(&tally->operations);
	eeg_map_free(&tally->edges);
	eeg_map_free(&tally->services);
	eeg_map_free(&tally->audiences);
	free(tally->process_traits);
}
