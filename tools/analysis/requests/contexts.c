/* SPDX-License-Identifier: Apache-2.0 */
/* What each process was serving at the moment of each of its calls. */
#include "tools/analysis/requests/thread_log.h"

enum type {
	OPENS,
	CALLS,
	CLOSES,
};

struct change {
	uint32_t process;
	enum type type;
	int64_t ts;
	uint32_t request;
};

typedef EEG_LIST(struct change) changes;

/* A count above the exclusive or of its members, which for a count of one is
 * that member. */
#define ONE (1ULL << 32)

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = left, *b = right;

	return a->process != b->process ? EEG_ORDER(a->process, b->process) :
	       a->ts != b->ts		? EEG_ORDER(a->ts, b->ts) :
					  EEG_ORDER(a->type, b->type);
}

static changes list_changes(const struct eeg_request_context *work)
{
	changes all = { 0 };

	for (uint32_t index = 1; index < work->requests->all.count; index++) {
		const struct eeg_served *request = eeg_served(work, index);
		uint32_t server = (uint32_t)eeg_process_at(
				 work, request->server.thread),
			 client = (uint32_t)eeg_process_at(
				 work, request->client.thread);

		if (request->is_void)
			continue;
		if (request->client.thread)
			eeg_list_add(&all, (struct change){ client, CALLS,
							    request->client.ts,
							    index });
		if (!request->server.thread)
			continue;
		eeg_list_add(&all,
			     (struct change){ server, OPENS, request->server.ts,
					      index });
		eeg_list_add(&all,
			     (struct change){ server, CLOSES,
					      request->server.end, index });
	}
	eeg_list_sort(&all, compare_changes);
	return all;
}

static uint64_t changed(uint64_t set, const struct change *change)
{
	return (set ^ change->request) + (change->type == OPENS ? ONE : -ONE);
}

static uint32_t only_member(uint64_t set)
{
	return set / ONE == 1 ? (uint32_t)set : 0;
}

static void find_contexts(struct eeg_request_context *work, const changes *all)
{
	struct eeg_map by_trace = { 0 };
	uint64_t open = 0;

	eeg_for_each(change, all) {
		const struct eeg_served *request =
			eeg_served(work, change->request);
		uint64_t key = request->trace_id[0] * 31 + request->trace_id[1],
			 same = key ? eeg_map_get(&by_trace, key) : 0;

		if (change->type == CALLS) {
			work->contexts[change->request] = (struct eeg_context){
				(uint32_t)(open / ONE), only_member(open),
				only_member(same), false
			};
			continue;
		}
		open = changed(open, change);
		if (!key)
			continue;
		eeg_map_remove(&by_trace, key);
		eeg_map_put(&by_trace, key, changed(same, change));
	}
	eeg_map_free(&by_trace);
}

void eeg_attach(const struct eeg_request_context *work, uint32_t call,
		uint32_t parent, enum eeg_parentage parentage)
{
	struct eeg_served *child = eeg_served(work, call);

	/* A parent is older than its child, so there can be no cycle. */
	if (parent >= call || child->is_settled ||
	    !eeg_is_open_at(eeg_served(work, parent), child->client.ts))
		return;
	child->parent = parent;
	child->parentage = (uint8_t)parentage;
}

static void settle(const struct eeg_request_context *work, uint32_t index)
{
	struct eeg_served *request = eeg_served(work, index);
	const struct eeg_served *parent = eeg_served(work, request->parent);

	if (request->is_settled)
		return;
	if (!request->client.thread && request->parent) {
		request->caller = parent->caller;
		request->parentage = parent->parent ? EEG_PARENT_INFERRED :
						      parent->parentage;
		request->parent = parent->parent;
		return;
	}
	/* What a task did is recorded, and overrules any habit. */
	if (request->is_tasks)
		request->parent = 0;
	if (!request->parent || request->parentage != EEG_PARENT_CERTAIN)
		eeg_attach(work, index, eeg_index_of(work, request->served_id),
			   request->is_tasks ? EEG_PARENT_CERTAIN :
					       EEG_PARENT_INFERRED);
	parent = eeg_served(work, request->parent);
	if (request->parent_span && parent->parent_span &&
	    request->trace_id[1] != parent->trace_id[1])
		request->parent = 0;
	eeg_attach(work, index, work->contexts[index].same_trace,
		   EEG_PARENT_CERTAIN);
	if (request->parent)
		request->caller = eeg_served(work, request->parent)->service;
	else
		request->parentage = work->contexts[index].open ?
					     EEG_PARENT_AMBIGUOUS :
					     EEG_PARENT_NONE;
}

static void settle_parents(struct eeg_request_context *work, const changes *all)
{
	uint32_t *orphans_before =
			 eeg_alloc(work->requests->all.count, sizeof(uint32_t)),
		 orphans = 0;
	struct eeg_map services = { 0 };

	for (uint32_t index = 1; index < work->requests->all.count; index++)
		settle(work, index);
	eeg_for_each(change, all) {
		struct eeg_served *request = eeg_served(work, change->request);

		if (change->type == OPENS) {
			orphans_before[change->request] = orphans;
			eeg_map_put(&services, change->process,
				    request->service);
		} else if (change->type == CLOSES) {
			request->may_lack_children |=
				orphans != orphans_before[change->request];
		} else if (request->parentage == EEG_PARENT_AMBIGUOUS &&
			   !request->is_settled) {
			orphans++;
			request->caller = (uint32_t)eeg_map_get(
				&services, change->process);
		}
	}
	eeg_map_free(&services);
	free(orphans_before);
}

void eeg_find_parents(struct eeg_request_context *work)
{
	changes all = list_changes(work);

	work->contexts =
		eeg_alloc(work->requests->all.count, sizeof(*work->contexts));
	find_contexts(work, &all);
	eeg_attach_readers_calls(work);
	eeg_attach_workers_calls(work);
	settle_parents(work, &all);
	free(work->contexts);
	eeg_list_free(&all);
}
