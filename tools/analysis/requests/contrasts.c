/* SPDX-License-Identifier: Apache-2.0 */
/* How an operation's slowest hundredth differs from its middle half, going by
 * the samples. */
#include <math.h>

#include "tools/analysis/requests/tally.h"

#define CONTRASTED_MIN 20
#define SLOW_DIVISOR 100

/* A tree of a sample, and how many it stands for. */
struct specimen {
	uint32_t root;
	int64_t ns;
	double weight;
};

typedef EEG_LIST(struct specimen) specimens;

static void add_legs(struct eeg_contrast *contrast, struct eeg_map *indexes,
		     const struct eeg_requests *requests, const eeg_legs *legs,
		     double share, bool are_slow)
{
	struct eeg_map counted = { 0 };

	eeg_for_each(leg, legs) {
		uint32_t kind = requests->all.items[leg->request].kind;
		uint64_t key =
			(uint64_t)leg->request * EEG_LEG_TYPES + leg->type;
		struct eeg_difference *difference = eeg_list_entry(
			&contrast->differences, indexes,
			(uint64_t)kind * EEG_LEG_TYPES + leg->type,
			(struct eeg_difference){ .kind = kind,
						 .type = leg->type });

		*(are_slow ? &difference->slow_ns : &difference->typical_ns) +=
			share * (double)leg->when.dur;
		*(are_slow ? &difference->slow_count :
			     &difference->typical_count) +=
			eeg_map_get(&counted, key) ? 0 : share;
		eeg_map_put(&counted, key, 1);
	}
	eeg_map_free(&counted);
}

/* Of `count` trees, after the `first` slowest. Returns their mean latency. */
static int64_t weigh(struct eeg_contrast *contrast, struct eeg_map *indexes,
		     const struct eeg_requests *requests, const specimens *all,
		     uint64_t first, uint64_t count)
{
	double passed = 0, mean_ns = 0;
	eeg_legs legs = { 0 };

	eeg_for_each(each, all) {
		double share = (EEG_MIN(passed + each->weight,
					(double)(first + count)) -
				EEG_MAX(passed, (double)first)) /
			       (double)count;

		passed += each->weight;
		if (share <= 0)
			continue;
		mean_ns += share * (double)each->ns;
		eeg_find_legs(&legs, requests, each->root);
		add_legs(contrast, indexes, requests, &legs, share, !first);
	}
	eeg_list_free(&legs);
	return llround(mean_ns);
}

static int compare_differences(const void *left, const void *right)
{
	const struct eeg_difference *a = left, *b = right;

	return EEG_ORDER(b->slow_ns - b->typical_ns,
			 a->slow_ns - a->typical_ns);
}

static int compare_specimens(const void *left, const void *right)
{
	const struct specimen *a = left, *b = right;

	return a->ns != b->ns ? EEG_ORDER(b->ns, a->ns) :
				EEG_ORDER(a->root, b->root);
}

static void add_contrast(struct eeg_requests *requests, uint32_t kind,
			 specimens *all)
{
	struct eeg_contrast contrast = { .kind = kind };
	struct eeg_map indexes = { 0 };
	double weight = 0;
	uint64_t count;

	if (all->count < CONTRASTED_MIN)
		return;
	eeg_for_each(each, all)
		weight += each->weight;
	count = (uint64_t)llround(weight);
	eeg_list_sort(all, compare_specimens);
	contrast.slow_trees = (count + SLOW_DIVISOR - 1) / SLOW_DIVISOR;
	contrast.typical_trees = count / 2;
	contrast.slow_ns = weigh(&contrast, &indexes, requests, all, 0,
				 contrast.slow_trees);
	contrast.typical_ns = weigh(&contrast, &indexes, requests, all,
				    count / 4, contrast.typical_trees);
	eeg_list_sort(&contrast.differences, compare_differences);
	eeg_list_add(&requests->contrasts, contrast);
	eeg_map_free(&indexes);
}

void eeg_find_contrasts(struct eeg_requests *requests)
{
	specimens *by_kind =
		eeg_alloc(requests->operations.count, sizeof(*by_kind));

	eeg_for_each(service, &requests->services) {
		for (const struct eeg_stratum *stratum = service->strata;
		     stratum < service->strata + EEG_STRATA; stratum++) {
			eeg_for_each(root, &stratum->roots) {
				const struct eeg_served *request =
					&requests->all.items[*root];

				if (eeg_is_answered(request))
					eeg_list_add(
						&by_kind[request->kind],
						(struct specimen){
							*root,
							eeg_latency_of(request),
							(double)stratum->count /
								(double)stratum
									->roots
									.count });
			}
		}
	}
	for (uint32_t kind = 0; kind < requests->operations.count; kind++) {
		add_contrast(requests, kind, &by_kind[kind]);
		eeg_list_free(&by_kind[kind]);
	}
	free(by_kind);
}
