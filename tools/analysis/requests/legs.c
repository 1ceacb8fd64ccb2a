/* SPDX-License-Identifier: Apache-2.0 */
/* A tree's critical path: back from its end, through whichever call ended last.
 */
#include "tools/analysis/requests.h"
#include "tools/analysis/stacks.h"

#define DEPTH_MAX 256

const char *eeg_leg_name(enum eeg_leg_type type)
{
	static const char *const names[EEG_LEG_TYPES] = { "queue", "service",
							  "return", "unseen" };

	return names[type];
}

struct walk {
	const struct eeg_served *all;
	eeg_legs *legs; /* latest first */
	int64_t ts;
	int64_t task_ts;
};

static void go_back(struct walk *walk, uint32_t request, enum eeg_leg_type type,
		    uint32_t thread, int64_t from, int64_t floor)
{
	from = EEG_MAX(from, floor);
	if (from >= walk->ts)
		return;
	eeg_list_add(walk->legs,
		     (struct eeg_leg){ request,
				       type,
				       { thread, from, walk->ts - from },
				       type == EEG_LEG_SERVICE ? walk->task_ts :
								 0 });
	walk->ts = from;
}

static uint32_t ending_thread(const struct eeg_request_end *end)
{
	return end->last_thread ? end->last_thread : end->thread;
}

static int compare_ends(const void *left, const void *right, void *all)
{
	const struct eeg_served *a = (const struct eeg_served *)all +
				     *(const uint32_t *)left,
				*b = (const struct eeg_served *)all +
				     *(const uint32_t *)right;

	return EEG_ORDER(b->client.end, a->client.end);
}

static void walk_request(struct walk *walk, uint32_t index, int64_t floor,
			 int depth)
{
	const struct eeg_served *request = &walk->all[index];
	uint32_t thread = ending_thread(&request->server);
	eeg_indexes calls = { 0 };

	floor = EEG_MAX(floor, eeg_start_of(request));
	go_back(walk, index,
		request->server.thread ? EEG_LEG_RETURN : EEG_LEG_UNSEEN,
		request->client.thread ? ending_thread(&request->client) :
					 thread,
		request->server.thread ? request->server.end : floor, floor);
	walk->task_ts = request->server.task_ts;
	for (uint32_t child = request->first_child; child && depth < DEPTH_MAX;
	     child = walk->all[child].next_sibling)
		if (walk->all[child].client.last_thread ||
		    (walk->all[child].client.thread &&
		     !eeg_is_answered(request)))
			eeg_list_add(&calls, child);
	eeg_list_sort_with(&calls, compare_ends, walk->all);
	eeg_for_each(child, &calls) {
		const struct eeg_request_end *call = &walk->all[*child].client;

		if (call->end > walk->ts &&
		    (call->last_thread || call->ts >= walk->ts))
			continue;
		go_back(walk, index, EEG_LEG_SERVICE, thread, call->end, floor);
		walk_request(walk, *child, floor, depth + 1);
		thread = call->thread;
		walk->task_ts = call->task_ts;
	}
	eeg_list_free(&calls);
	go_back(walk, index, EEG_LEG_SERVICE, thread, request->begun, floor);
	go_back(walk, index, EEG_LEG_QUEUE, thread, request->server.ts, floor);
	go_back(walk, index, EEG_LEG_QUEUE, request->server.thread, floor,
		floor);
}

void eeg_find_legs(eeg_legs *legs, const struct eeg_requests *requests,
		   uint32_t index)
{
	struct walk walk = { requests->all.items, legs,
			     eeg_start_of(&requests->all.items[index]) +
				     eeg_latency_of(
					     &requests->all.items[index]),
			     0 };

	legs->count = 0;
	walk_request(&walk, index, INT64_MIN, 0);
	for (size_t i = 0; i < legs->count / 2; i++) {
		struct eeg_leg leg = legs->items[i];

		legs->items[i] = legs->items[legs->count - 1 - i];
		legs->items[legs->count - 1 - i] = leg;
	}
}

/* The nearest call on the way to it that was made from the user's own source.
 */
static uint32_t asking_call(const struct eeg_requests *requests,
			    struct eeg_map *sources, uint32_t index,
			    uint32_t root)
{
	for (; index != root; index = requests->all.items[index].parent) {
		uint32_t site = requests->all.items[index].site;

		if (!eeg_map_get(sources, site))
			eeg_map_put(
				sources, site,
				1 + eeg_has_own_source(
					    requests->trace,
					    requests->trace->sites.rows[site]
						    .stack));
		if (eeg_map_get(sources, site) > 1)
			return index;
	}
	return 0;
}

static struct eeg_request_part part_of(const struct eeg_requests *requests,
				       const struct eeg_leg *leg)
{
	const struct eeg_served *request = &requests->all.items[leg->request];
	bool is_loop = requests->thread_traits[leg->when.thread] &
		       EEG_THREAD_LOOPS,
	     is_served =
		     leg->type == EEG_LEG_QUEUE || leg->type == EEG_LEG_SERVICE;

	return (struct eeg_request_part){
		.channel = is_served ? request->server.channel : 0,
		.held_site = leg->type == EEG_LEG_RETURN && request->held_ns ?
				     request->answer_site :
				     0,
		.task_ts = leg->task_ts,
		.is_queue = leg->type == EEG_LEG_QUEUE,
		.is_own = leg->type == EEG_LEG_SERVICE &&
			  (leg->when.thread == request->server.thread ||
			   request->begun > request->server.ts),
		.is_loop = is_loop,
	};
}

void eeg_find_request_path(struct eeg_path *path,
			   const struct eeg_requests *requests,
			   const uint32_t *indexes, size_t count,
			   struct eeg_path_query query)
{
	EEG_LIST(struct eeg_episode) windows = { 0 };
	EEG_LIST(struct eeg_request_part) parts = { 0 };
	struct eeg_map sources = { 0 };
	eeg_legs legs = { 0 };

	*path = (struct eeg_path){ 0 };
	for (size_t i = 0; i < count; i++) {
		eeg_find_legs(&legs, requests, indexes[i]);
		eeg_for_each(leg, &legs) {
			const struct eeg_served *call =
				&requests->all.items[asking_call(
					requests, &sources, leg->request,
					indexes[i])];
			struct eeg_request_part part = part_of(requests, leg);

			part.asker = call->site;
			part.asking_thread = call->client.thread;
			part.thread = (uint32_t)leg->when.thread;
			part.is_last = leg == eeg_list_last(&legs);
			eeg_list_add(&windows, leg->when);
			eeg_list_add(&parts, part);
		}
	}
	query.windows = windows.items;
	query.window_count = windows.count;
	query.parts = parts.items;
	if (windows.count)
		eeg_find_path(path, requests->trace,
			      &(struct eeg_selection){ 0 }, query);
	eeg_list_free(&windows);
	eeg_list_free(&parts);
	eeg_list_free(&legs);
	eeg_map_free(&sources);
}
