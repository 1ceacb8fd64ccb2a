/* SPDX-License-Identifier: Apache-2.0 */
/* A tree's critical path: back from its end, through whichever call ended last.
 */
#include "tools/analysis/requests.h"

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
				       { thread, from, walk->ts - from } });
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

	floor = EEG_MAX(floor, eeg_outer_end(request)->ts);
	go_back(walk, index,
		request->server.thread ? EEG_LEG_RETURN : EEG_LEG_UNSEEN,
		ending_thread(&request->client),
		request->server.thread ? request->server.end : floor, floor);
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
			     eeg_outer_end(&requests->all.items[index])->end };

	legs->count = 0;
	walk_request(&walk, index, INT64_MIN, 0);
	for (size_t i = 0; i < legs->count / 2; i++) {
		struct eeg_leg leg = legs->items[i];

		legs->items[i] = legs->items[legs->count - 1 - i];
		legs->items[legs->count - 1 - i] = leg;
	}
}

bool eeg_find_request_path(struct eeg_path *path, struct eeg_trace *trace,
			   const eeg_legs *legs)
{
	struct eeg_episode *windows = eeg_alloc(legs->count, sizeof(*windows));
	struct eeg_path_query query = { .with_chain = true,
					.windows = windows,
					.window_count = legs->count };
	struct eeg_selection selection = { 0 };
	bool found = true;

	*path = (struct eeg_path){ 0 };
	for (size_t i = 0; i < legs->count; i++)
		windows[i] = legs->items[i].when;
	if (legs->count)
		found = eeg_find_path(path, trace, &selection, query);
	free(windows);
	return found;
}
