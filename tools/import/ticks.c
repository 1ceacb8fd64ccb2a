/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/import/ticks.h"

/* Anchors are a few tens of ns off, so a rate needs a long baseline. */
#define BASELINE_NS 1000000000

void eeg_ticks_add(struct eeg_tick_scale *scale,
		   const struct eeg_anchor *anchor)
{
	int64_t ns = (int64_t)anchor->monotonic_ns;

	if (anchor->ticks && ns > -EEG_TIME_LIMIT / 2 &&
	    ns < EEG_TIME_LIMIT / 2)
		eeg_list_add(&scale->anchors, *anchor);
}

static int compare_anchors(const void *left, const void *right)
{
	const struct eeg_anchor *a = left, *b = right;

	return EEG_ORDER(a->ticks, b->ticks);
}

static int64_t ns_between(const struct eeg_anchor *a,
			  const struct eeg_anchor *b)
{
	return (int64_t)(b->monotonic_ns - a->monotonic_ns);
}

bool eeg_ticks_finish(struct eeg_tick_scale *scale)
{
	struct eeg_anchor *anchors = scale->anchors.items;
	size_t kept = 0;

	eeg_list_sort(&scale->anchors, compare_anchors);
	eeg_for_each(anchor, &scale->anchors)
		if (!kept || (anchor->ticks > anchors[kept - 1].ticks &&
			      ns_between(&anchors[kept - 1], anchor) > 0))
			anchors[kept++] = *anchor;
	scale->anchors.count = kept;
	return kept >= 2;
}

static double rate_between(const struct eeg_anchor *a,
			   const struct eeg_anchor *b)
{
	return (double)ns_between(a, b) / (double)(b->ticks - a->ticks);
}

void eeg_ticks_seek(const struct eeg_tick_scale *scale, uint64_t ticks,
		    struct eeg_tick_piece *piece)
{
	const struct eeg_anchor *first = scale->anchors.items, *low = first;
	const struct eeg_anchor *last = eeg_list_last(&scale->anchors),
				*high = last;
	const struct eeg_anchor *base = first;

	if (ticks < first->ticks) {
		*piece = (struct eeg_tick_piece){ .length = first->ticks };
	} else if (ticks >= last->ticks) {
		for (low = last - 1;
		     low > first && ns_between(low, last) < BASELINE_NS;)
			low--;
		base = last;
		*piece = (struct eeg_tick_piece){ .from_ticks = last->ticks,
						  .length = -last->ticks };
	} else {
		while (high - low > 1) {
			const struct eeg_anchor *middle =
				low + (high - low) / 2;

			if (middle->ticks <= ticks)
				low = middle;
			else
				high = middle;
		}
		base = low;
		*piece = (struct eeg_tick_piece){ .from_ticks = low->ticks,
						  .length = high->ticks -
							    low->ticks };
	}
	piece->base_ticks = base->ticks;
	piece->base_ns = (int64_t)base->monotonic_ns;
	piece->ns_per_tick = rate_between(low, high);
}

int64_t eeg_ticks_moment(const struct eeg_tick_scale *scale, uint64_t ticks)
{
	struct eeg_tick_piece piece = { 0 };

	return eeg_ticks_to_ns(scale, &piece, ticks);
}

int64_t eeg_ticks_length(const struct eeg_tick_scale *scale, uint64_t ticks)
{
	double ns =
		(double)ticks * rate_between(scale->anchors.items,
					     eeg_list_last(&scale->anchors));

	return (int64_t)EEG_MIN(ns, (double)EEG_TIME_LIMIT);
}
