/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/view/search.h"

#include <string.h>

#include "tools/trace/frames.h"

#define BLOCKS_AT_ONCE 100

/* With times negated for a search backwards, so that less is always nearer. */
struct candidate {
	int64_t nearest;
	eeg_ref host;
	size_t block;
};

typedef EEG_LIST(struct candidate) candidates;

struct hit {
	int64_t ts;
	int64_t id;
};

static bool *matching_sites(const struct eeg_trace *trace, const char *text)
{
	bool *sites = eeg_alloc(trace->sites.count, sizeof(bool)),
	     *stacks = eeg_alloc(trace->stacks.count, sizeof(bool));

	/* A caller's row comes before its callee's. */
	for (eeg_ref row = 1; row < trace->stacks.count; row++) {
		struct eeg_frame_walk walk = { .trace = trace, .stack = row };

		stacks[row] = stacks[trace->stacks.rows[row].caller];
		while (!stacks[row] && eeg_frame_next(&walk)) {
			stacks[row] = strcasestr(walk.function, text);
			if (!walk.frame)
				break;
		}
	}
	for (eeg_ref row = 1; row < trace->sites.count; row++)
		sites[row] =
			eeg_kind_is_shown(eeg_site_call(trace, row)->kind) &&
			(stacks[trace->sites.rows[row].stack] ||
			 strcasestr(eeg_site_name(trace, row), text));
	free(stacks);
	return sites;
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	if (a->nearest != b->nearest)
		return EEG_ORDER(a->nearest, b->nearest);
	return a->host != b->host ? EEG_ORDER(a->host, b->host) :
				    EEG_ORDER(a->block, b->block);
}

static candidates candidates_for(struct eeg_seeker *seeker,
				 const struct eeg_search *search)
{
	candidates all = { 0 };

	for (eeg_ref host = 1; host < seeker->trace->hosts.count; host++) {
		for (size_t i = 0; i < seeker->blocks[host].count; i++) {
			int64_t from = eeg_seeker_edge(seeker, host, i),
				to = eeg_seeker_edge(seeker, host, i + 1);

			if (search->backwards ? from <= search->ts :
						to >= search->ts)
				eeg_list_add(
					&all,
					(struct candidate){
						search->backwards ? -to : from,
						host, i });
		}
	}
	eeg_list_sort(&all, compare_candidates);
	return all;
}

static bool is_before(struct hit a, struct hit b)
{
	return a.ts != b.ts ? a.ts < b.ts : a.id < b.id;
}

/* Returns the id, or 0. Adds the field "skip" if it stops early. */
static int64_t find_nearest(struct eeg_json *json, struct eeg_scene *scene,
			    const struct eeg_search *search, const bool *sites)
{
	candidates all = candidates_for(&scene->seeker, search);
	int64_t sign = search->backwards ? -1 : 1;
	struct hit start = { sign * search->ts, sign * (int64_t)search->id },
		   best = { INT64_MAX, 0 };
	const struct eeg_event *event;

	for (size_t i = search->skip;
	     i < all.count && all.items[i].nearest <= best.ts; i++) {
		if (!best.id && i == search->skip + BLOCKS_AT_ONCE) {
			eeg_json_uint(json, "skip", i);
			break;
		}
		eeg_seeker_open(&scene->seeker, all.items[i].host,
				all.items[i].block);
		while ((event = eeg_seeker_next(&scene->seeker))) {
			struct hit hit = { sign * event->ts,
					   sign * (int64_t)event->id };

			if (sites[event->site] && is_before(start, hit) &&
			    is_before(hit, best) &&
			    scene->threads[event->thread].is_shown &&
			    eeg_selects_time(scene->selection, event->ts,
					     event->dur))
				best = hit;
		}
	}
	eeg_list_free(&all);
	return sign * best.id;
}

void eeg_put_search(struct eeg_json *json, struct eeg_scene *scene,
		    const struct eeg_search *search)
{
	bool *sites = matching_sites(scene->trace, search->text);
	bool any = false;

	eeg_json_open_object(json, NULL);
	eeg_json_open_array(json, "sites");
	for (eeg_ref site = 1; site < scene->trace->sites.count; site++) {
		if (sites[site])
			eeg_json_uint(json, NULL, site);
		any |= sites[site];
	}
	eeg_json_close_array(json);
	eeg_json_int(json, "id",
		     any ? find_nearest(json, scene, search, sites) : 0);
	eeg_json_close_object(json);
	free(sites);
}
