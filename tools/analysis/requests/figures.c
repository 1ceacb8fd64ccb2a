/* SPDX-License-Identifier: Apache-2.0 */
/* Latencies by operation, the map of services, and how slow trees differ. */
#include <string.h>

#include "tools/analysis/requests/thread_log.h"

#define CONTRASTED_MIN 20
#define SLOW_DIVISOR 100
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

static void add_request(struct eeg_requests *requests,
			const struct eeg_served *request,
			struct eeg_operation *operation, struct eeg_map *edges)
{
	struct eeg_service_edge *edge = eeg_list_entry(
		&requests->edges, edges,
		(uint64_t)request->caller << 32 | request->service,
		(struct eeg_service_edge){ .from = request->caller,
					   .to = request->service });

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

static void add_operations(struct eeg_requests *requests)
{
	struct eeg_map patterns = { 0 }, kinds = { 0 }, edges = { 0 };

	eeg_for_each(request, &requests->all) {
		eeg_ref pattern = eeg_map_get(&patterns, request->operation);

		if (!request->is_selected)
			continue;
		if (!pattern && request->operation)
			eeg_map_put(&patterns, request->operation,
				    pattern = pattern_of(requests->trace,
							 request->operation));
		add_request(requests, request,
			    eeg_list_entry(&requests->operations, &kinds,
					   pattern << 32 | request->service,
					   (struct eeg_operation){
						   .service = request->service,
						   .name = pattern }),
			    &edges);
	}
	eeg_list_sort(&requests->operations, compare_operations);
	eeg_list_sort(&requests->edges, compare_edges);
	for (size_t i = 0; i < requests->operations.count; i++)
		eeg_map_put(&kinds,
			    requests->operations.items[i].name << 32 |
				    requests->operations.items[i].service,
			    i + 1);
	eeg_for_each(request, &requests->all)
		if (request->is_selected)
			request->kind =
				(uint32_t)eeg_map_get(
					&kinds, eeg_map_get(&patterns,
							    request->operation)
								<< 32 |
							request->service) -
				1;
	eeg_map_free(&patterns);
	eeg_map_free(&kinds);
	eeg_map_free(&edges);
}

/* Returns their mean latency. */
static int64_t weigh(struct eeg_contrast *contrast, struct eeg_map *indexes,
		     const struct eeg_requests *requests, const uint32_t *roots,
		     size_t count, bool are_slow)
{
	double share = 1.0 / (double)count;
	int64_t total_ns = 0;
	eeg_legs legs = { 0 };

	for (size_t i = 0; i < count; i++) {
		struct eeg_map counted = { 0 };

		total_ns += eeg_latency_of(&requests->all.items[roots[i]]);
		eeg_find_legs(&legs, requests, roots[i]);
		eeg_for_each(leg, &legs) {
			uint32_t kind = requests->all.items[leg->request].kind;
			uint64_t key = (uint64_t)leg->request * EEG_LEG_TYPES +
				       leg->type;
			struct eeg_difference *difference = eeg_list_entry(
				&contrast->differences, indexes,
				(uint64_t)kind * EEG_LEG_TYPES + leg->type,
				(struct eeg_difference){ .kind = kind,
							 .type = leg->type });

			*(are_slow ? &difference->slow_ns :
				     &difference->typical_ns) +=
				share * (double)leg->when.dur;
			*(are_slow ? &difference->slow_count :
				     &difference->typical_count) +=
				eeg_map_get(&counted, key) ? 0 : share;
			eeg_map_put(&counted, key, 1);
		}
		eeg_map_free(&counted);
	}
	eeg_list_free(&legs);
	return count ? total_ns / (int64_t)count : 0;
}

static int compare_differences(const void *left, const void *right)
{
	const struct eeg_difference *a = left, *b = right;

	return EEG_ORDER(b->slow_ns - b->typical_ns,
			 a->slow_ns - a->typical_ns);
}

/* The slowest hundredth against the middle half. The roots are slowest first.
 */
static void add_contrast(struct eeg_requests *requests, uint32_t kind,
			 const eeg_indexes *roots)
{
	struct eeg_contrast contrast = {
		.kind = kind,
		.slow_trees = (roots->count + SLOW_DIVISOR - 1) / SLOW_DIVISOR,
		.typical_trees = roots->count / 2
	};
	struct eeg_map indexes = { 0 };

	if (roots->count < CONTRASTED_MIN)
		return;
	contrast.slow_ns = weigh(&contrast, &indexes, requests, roots->items,
				 contrast.slow_trees, true);
	contrast.typical_ns = weigh(&contrast, &indexes, requests,
				    roots->items + roots->count / 4,
				    contrast.typical_trees, false);
	eeg_list_sort(&contrast.differences, compare_differences);
	eeg_list_add(&requests->contrasts, contrast);
	eeg_map_free(&indexes);
}

void eeg_add_up_requests(struct eeg_requests *requests,
			 const eeg_indexes *selected_roots)
{
	eeg_indexes *by_kind;

	add_operations(requests);
	by_kind = eeg_alloc(requests->operations.count, sizeof(*by_kind));
	eeg_for_each(root, selected_roots)
		if (eeg_is_answered(&requests->all.items[*root]))
			eeg_list_add(&by_kind[requests->all.items[*root].kind],
				     *root);
	for (uint32_t kind = 0; kind < requests->operations.count; kind++) {
		add_contrast(requests, kind, &by_kind[kind]);
		eeg_list_free(&by_kind[kind]);
	}
	free(by_kind);
}
