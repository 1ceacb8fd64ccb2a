/* SPDX-License-Identifier: Apache-2.0 */
/* The passes in order, and the choice of trees. */
#include <string.h>

#include "format/attributes.h"
#include "format/checksum.h"
#include "tools/analysis/requests/thread_log.h"

uint32_t eeg_next_in_tree(const struct eeg_requests *requests, uint32_t root,
			  uint32_t index, int *depth)
{
	const struct eeg_served *all = requests->all.items;
	int change = 1;
	uint32_t next = all[index].first_child;

	for (; !next && index != root; index = all[index].parent, change--)
		next = all[index].next_sibling;
	if (depth)
		*depth += change;
	return next;
}

static bool is_in(const struct eeg_trace *trace,
		  const struct eeg_selection *selection,
		  const struct eeg_request_end *end)
{
	return end->thread &&
	       eeg_selects_time(selection, end->ts, end->end - end->ts) &&
	       eeg_selects_process(selection, trace,
				   eeg_process_of(trace, end->thread));
}

/* Such as a goodbye, or a stream that goes one way. */
static bool is_no_request(const struct eeg_served *request)
{
	return !eeg_is_answered(request) && !request->operation &&
	       !request->first_child && !request->parent;
}

static int compare_roots(const void *left, const void *right, void *all)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	int64_t a_ns = eeg_latency_of((const struct eeg_served *)all + a),
		b_ns = eeg_latency_of((const struct eeg_served *)all + b);

	return a_ns != b_ns ? EEG_ORDER(b_ns, a_ns) : EEG_ORDER(a, b);
}

static eeg_indexes choose_roots(struct eeg_requests *requests,
				const struct eeg_selection *selection)
{
	struct eeg_served *all = requests->all.items;
	eeg_indexes roots = { 0 };

	for (uint32_t index = (uint32_t)requests->all.count; --index;) {
		struct eeg_served *request = &all[index];

		request->is_selected |=
			!is_no_request(request) &&
			(is_in(requests->trace, selection, &request->client) ||
			 is_in(requests->trace, selection, &request->server));
		if (!request->parent) {
			if (request->is_selected)
				eeg_list_add(&roots, index);
			continue;
		}
		request->next_sibling = all[request->parent].first_child;
		all[request->parent].first_child = index;
		all[request->parent].is_selected |= request->is_selected;
	}
	eeg_list_sort_with(&roots, compare_roots, all);
	return roots;
}

static void take_tree(struct eeg_requests *requests, uint32_t root,
		      struct eeg_tree_sampling sampling)
{
	struct eeg_served *all = requests->all.items;
	uint64_t id[2] = { eeg_checksum(&all[root].hash, sizeof(uint64_t)),
			   all[root].hash };
	bool is_kept;

	for (uint32_t index = root; index;
	     index = eeg_next_in_tree(requests, root, index, NULL)) {
		if (all[index].parent_span) {
			memcpy(id, all[index].trace_id, sizeof(id));
			break;
		}
	}
	is_kept = eeg_checksum(id, sizeof(id)) >> 1 >= sampling.dropped >> 1 ||
		  (sampling.slow_ns &&
		   eeg_latency_of(&all[root]) >= sampling.slow_ns);
	for (uint32_t index = root; index;
	     index = eeg_next_in_tree(requests, root, index, NULL)) {
		memcpy(all[index].trace_id, id, sizeof(id));
		all[index].is_selected = true;
		all[index].is_kept = is_kept;
		requests->by_parentage[all[index].parentage]++;
		requests->unframed += !all[index].operation;
	}
	if (is_kept)
		eeg_list_add(&requests->roots, root);
}

void eeg_find_requests(struct eeg_requests *requests, struct eeg_trace *trace,
		       const struct eeg_selection *selection,
		       struct eeg_tree_sampling sampling)
{
	struct eeg_request_context work = {
		requests,
		eeg_alloc(trace->threads.count, sizeof(struct eeg_thread_log)),
		NULL
	};
	eeg_indexes roots;

	*requests = (struct eeg_requests){ .trace = trace };
	eeg_read_exchanges(&work, selection);
	eeg_find_contexts(&work);
	eeg_attach_readers_calls(&work);
	eeg_attach_workers_calls(&work);
	eeg_settle_parents(&work);
	eeg_find_queues(&work);
	for (size_t thread = 0; thread < trace->threads.count; thread++) {
		eeg_list_free(&work.thread_logs[thread].moves);
		eeg_list_free(&work.thread_logs[thread].turns);
	}
	free(work.thread_logs);
	free(work.contexts);
	roots = choose_roots(requests, selection);
	requests->trees = roots.count;
	eeg_for_each(root, &roots)
		take_tree(requests, *root, sampling);
	eeg_add_up_requests(requests, &roots);
	eeg_list_free(&roots);
}

void eeg_requests_free(struct eeg_requests *requests)
{
	eeg_for_each(operation, &requests->operations)
		eeg_histogram_free(&operation->latency);
	eeg_for_each(edge, &requests->edges)
		eeg_histogram_free(&edge->latency);
	eeg_for_each(contrast, &requests->contrasts)
		eeg_list_free(&contrast->differences);
	eeg_list_free(&requests->all);
	eeg_list_free(&requests->notes);
	eeg_list_free(&requests->roots);
	eeg_list_free(&requests->operations);
	eeg_list_free(&requests->edges);
	eeg_list_free(&requests->contrasts);
}

bool eeg_has_failed(const struct eeg_served *request)
{
	return request->status >=
	       (request->protocol == EEG_PROTOCOL_HTTP ? 500 : 1);
}

int64_t eeg_queued_ns(const struct eeg_served *request)
{
	return request->server.thread ?
		       EEG_MAX(request->begun - eeg_outer_end(request)->ts, 0) :
		       0;
}

const char *eeg_request_name(const struct eeg_requests *requests,
			     const struct eeg_served *request)
{
	return eeg_string(requests->trace, request->operation ?
						   request->operation :
						   request->service);
}

const char *eeg_parentage_name(enum eeg_parentage parentage)
{
	static const char *const names[EEG_PARENTAGES] = { "root", "certain",
							   "inferred",
							   "ambiguous" };

	return names[parentage];
}
