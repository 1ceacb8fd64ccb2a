/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/merge/clock/ceiling.h"

#include <math.h>

/* Any choice of limits is valid; more only make the ceiling tighter. */
#define OUTER_LIMITS 32
#define OPPOSITE_LIMITS 128

static double between(const struct eeg_limit *left,
		      const struct eeg_limit *right, double wander, double time)
{
	double before = time - left->time, after = right->time - time;

	if (before + after <= 0)
		return fmin(left->value, right->value);
	return left->value +
	       (right->value - left->value) * before / (before + after) +
	       wander / 2 * fabs(before * after);
}

static void add_corner(struct eeg_ceiling *ceiling, struct eeg_limit limit)
{
	eeg_limits *corners = &ceiling->corners;

	while (corners->count >= 2) {
		const struct eeg_limit *last = eeg_list_last(corners);

		if (last->value <
		    between(last - 1, &limit, ceiling->wander, last->time))
			break;
		corners->count--;
	}
	eeg_list_add(corners, limit);
}

/* The fastest that it can be climbing at `from`, in the given direction. */
static double steepest(const struct eeg_limit *from, const eeg_limits *opposite,
		       double direction, double wander, double max_rate)
{
	size_t stride = opposite ? opposite->count / OPPOSITE_LIMITS + 1 : 1;
	double rate = max_rate;

	for (size_t i = 0; opposite && i < opposite->count; i += stride) {
		const struct eeg_limit *floor = &opposite->items[i];
		double elapsed =
			(from->time - floor->time - floor->value) * direction;

		if (elapsed > 0)
			rate = fmin(rate,
				    (from->value + floor->value) / elapsed +
					    wander / 2 * elapsed);
	}
	return fmax(rate, -max_rate);
}

static struct eeg_limit extrapolate(const eeg_limits *limits,
				    const eeg_limits *opposite, double wander,
				    double max_rate, double time)
{
	double direction = time > limits->items->time ? 1 : -1;
	struct eeg_limit result = { time, INFINITY };

	for (size_t i = 0; i < limits->count && i < OUTER_LIMITS; i++) {
		const struct eeg_limit *from =
			&limits->items[direction > 0 ? limits->count - 1 - i :
						       i];
		double elapsed = (time - from->time) * direction;
		double rate =
			steepest(from, opposite, direction, wander, max_rate);

		result.value =
			fmin(result.value,
			     from->value + fmin(rate + wander / 2 * elapsed,
						max_rate) *
						   elapsed);
	}
	return result;
}

void eeg_ceiling_build(struct eeg_ceiling *ceiling, const eeg_limits *limits,
		       const eeg_limits *opposite, double wander,
		       double max_rate, double end)
{
	double first = fmin(0, limits->items->time) - 1;
	double last = fmax(end, eeg_list_last(limits)->time) + 1;

	ceiling->corners.count = 0;
	ceiling->wander = wander;
	ceiling->max_rate = max_rate;
	add_corner(ceiling,
		   extrapolate(limits, opposite, wander, max_rate, first));
	eeg_for_each(limit, limits)
		add_corner(ceiling, *limit);
	add_corner(ceiling,
		   extrapolate(limits, opposite, wander, max_rate, last));
}

double eeg_ceiling_at(const struct eeg_ceiling *ceiling, double time)
{
	const struct eeg_limit *low = ceiling->corners.items;
	const struct eeg_limit *high = eeg_list_last(&ceiling->corners);

	if (time < low->time)
		return low->value + ceiling->max_rate * (low->time - time);
	if (time > high->time)
		return high->value + ceiling->max_rate * (time - high->time);
	while (high - low > 1) {
		const struct eeg_limit *middle = low + (high - low) / 2;

		if (middle->time <= time)
			low = middle;
		else
			high = middle;
	}
	return fmin(
		between(low, high, ceiling->wander, time),
		fmin(low->value + ceiling->max_rate * fabs(time - low->time),
		     high->value +
			     ceiling->max_rate * fabs(high->time - time)));
}

double eeg_ceiling_room(const struct eeg_ceiling *one,
			const struct eeg_ceiling *other)
{
	double room = INFINITY;

	/* Both are concave between corners, so the least is at one. */
	eeg_for_each(corner, &one->corners)
		room = fmin(
			room,
			corner->value +
				eeg_ceiling_at(other,
					       corner->time + corner->value));
	eeg_for_each(corner, &other->corners)
		room = fmin(room,
			    corner->value +
				    eeg_ceiling_at(one, corner->time +
								corner->value));
	return room;
}
