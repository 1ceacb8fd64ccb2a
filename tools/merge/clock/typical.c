/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A few packets may slip through far faster than the rest. They still bound
 * the clocks, but would pull the estimate their way. Where a pair's delays
 * otherwise have a clear, straight floor, the estimate follows the floors.
 */
#include <math.h>

#include "tools/merge/clock/group.h"

#define MIN_SAMPLES 16
/* A smaller lead is not worth correcting. */
#define MIN_LEAD_NS 20000
/* How many times the floor's own thickness a lead must be. */
#define CLEAR_LEAD 1.5

typedef EEG_LIST(double) numbers;

static int compare_numbers(const void *left, const void *right)
{
	return EEG_ORDER(*(const double *)left, *(const double *)right);
}

static int compare_limits(const void *left, const void *right)
{
	const struct eeg_limit *a = left, *b = right;

	return EEG_ORDER(a->time, b->time);
}

static eeg_limits samples_of(const struct eeg_group *group,
			     const struct eeg_edge *edge)
{
	const struct eeg_samples *samples = edge->hull->samples;
	eeg_limits limits = { 0 };

	for (int i = 0; samples && i < EEG_SAMPLES; i++)
		if (samples->fastest[i].sent_ns)
			eeg_list_add(&limits,
				     eeg_limit_of(group, edge,
						  &samples->fastest[i]));
	eeg_list_sort(&limits, compare_limits);
	return limits;
}

/* The median slope between samples half the conversation apart. */
static double common_rate(const eeg_limits ways[2])
{
	numbers rates = { 0 };
	double rate;

	for (int way = 0; way < 2; way++)
		for (size_t i = 0, half = ways[way].count / 2; i < half; i++) {
			const struct eeg_limit *a = &ways[way].items[i],
					       *b = a + half;

			eeg_list_add(&rates,
				     (way ? -1 : 1) * (b->value - a->value) /
					     fmax(b->time - a->time, 1));
		}
	eeg_list_sort(&rates, compare_numbers);
	rate = rates.count ? rates.items[rates.count / 2] : 0;
	eeg_list_free(&rates);
	return rate;
}

struct floor {
	double level;
	double thickness;
	double lead; /* of the fastest message of all */
};

static struct floor floor_of(const struct eeg_edge *edge,
			     const eeg_limits *samples, double rate)
{
	struct floor floor = { 0 };
	numbers levels = { 0 };

	eeg_for_each(sample, samples)
		eeg_list_add(&levels, sample->value - rate * sample->time);
	eeg_list_sort(&levels, compare_numbers);
	if (levels.count) {
		floor.level = levels.items[levels.count / 8];
		floor.thickness =
			levels.items[levels.count * 3 / 8] - floor.level;
	}
	eeg_for_each(limit, &edge->limits)
		floor.lead =
			fmax(floor.lead,
			     floor.level - (limit->value - rate * limit->time));
	eeg_list_free(&levels);
	return floor;
}

static void follow_floors(struct eeg_edge *const edges[2],
			  const eeg_limits ways[2])
{
	double rate = common_rate(ways);
	struct floor there = floor_of(edges[0], &ways[0], rate);
	struct floor back = floor_of(edges[1], &ways[1], -rate);
	double lead = fmax(there.lead, back.lead);

	if (lead < MIN_LEAD_NS ||
	    lead < CLEAR_LEAD * fmax(there.thickness, back.thickness) ||
	    2 * lead > there.level + back.level)
		return;
	edges[0]->hull->samples->used = edges[1]->hull->samples->used = true;
	/* Lowered alike, the floors keep their middle and pass under every
	 * message. */
	edges[0]->typical =
		(struct eeg_typical){ true, there.level, rate, lead };
	edges[1]->typical =
		(struct eeg_typical){ true, back.level, -rate, lead };
}

void eeg_find_typical_delays(const struct eeg_group *group,
			     struct eeg_edge *edge)
{
	struct eeg_edge *const edges[2] = { edge, edge->opposite };
	eeg_limits ways[2] = { samples_of(group, edges[0]),
			       samples_of(group, edges[1]) };

	if (ways[0].count >= MIN_SAMPLES && ways[1].count >= MIN_SAMPLES)
		follow_floors(edges, ways);
	eeg_list_free(&ways[0]);
	eeg_list_free(&ways[1]);
}
