/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/merge/clock/hull.h"

#include <math.h>

/* Without this, a single exchange would be given an extreme rate. */
#define RATE_RELUCTANCE_NS 1e7
#define UNSAMPLED_MESSAGES 32

static int64_t delay_of(const struct eeg_message *message)
{
	return message->received_ns - message->sent_ns;
}

/* The three are in order of sending. */
static bool is_implied(const struct eeg_message *left,
		       const struct eeg_message *middle,
		       const struct eeg_message *right)
{
	double before = (double)(middle->sent_ns - left->sent_ns);
	double after = (double)(right->sent_ns - middle->sent_ns);
	double rise = (double)(delay_of(middle) - delay_of(left));
	double whole_rise = (double)(delay_of(right) - delay_of(left));

	return (rise - EEG_WANDER_MAX / 2 * before * after) *
		       (before + after) >=
	       whole_rise * before;
}

/* Adds to the first `count` points, which are in order; returns the new count.
 */
static size_t extend(struct eeg_message *points, size_t count,
		     struct eeg_message point)
{
	if (count && points[count - 1].sent_ns == point.sent_ns) {
		if (points[count - 1].received_ns <= point.received_ns)
			return count;
		count--;
	}
	while (count >= 2 &&
	       points[count - 2].sent_ns < points[count - 1].sent_ns &&
	       points[count - 1].sent_ns < point.sent_ns &&
	       is_implied(&points[count - 2], &points[count - 1], &point))
		count--;
	points[count] = point;
	return count + 1;
}

void eeg_hull_add_point(struct eeg_hull *hull, int64_t sent_ns,
			int64_t received_ns)
{
	if (hull->points.count &&
	    sent_ns < eeg_list_last(&hull->points)->sent_ns)
		hull->untidy = true;
	eeg_list_reserve(&hull->points, 1);
	hull->points.count =
		extend(hull->points.items, hull->points.count,
		       (struct eeg_message){ sent_ns, received_ns });
	if (hull->untidy && hull->points.count > 2 * hull->tidy_count + 256)
		eeg_hull_tidy(hull);
}

void eeg_hull_add(struct eeg_hull *hull, int64_t sent_ns, int64_t received_ns)
{
	eeg_hull_add_point(hull, sent_ns, received_ns);
	if (hull->unsampled < UNSAMPLED_MESSAGES)
		hull->unsampled++;
	else
		eeg_samples_add(&hull->samples,
				(struct eeg_message){ sent_ns, received_ns },
				0);
}

void eeg_hull_free(struct eeg_hull *hull)
{
	eeg_list_free(&hull->points);
	free(hull->samples);
}

static int compare_messages(const void *left, const void *right)
{
	const struct eeg_message *a = left, *b = right;

	return EEG_ORDER(a->sent_ns, b->sent_ns);
}

void eeg_hull_tidy(struct eeg_hull *hull)
{
	size_t kept = 0;

	if (!hull->untidy)
		return;
	eeg_list_sort(&hull->points, compare_messages);
	eeg_for_each(point, &hull->points)
		kept = extend(hull->points.items, kept, *point);
	hull->points.count = hull->tidy_count = kept;
	hull->untidy = false;
}

struct gap {
	double ceiling;
	double floor;
};

/* Where a line of this rate may lie, relative to `line`'s point. */
static struct gap gap_for(const struct eeg_hull *there,
			  const struct eeg_hull *back,
			  const struct eeg_offset_line *line, double rate)
{
	struct gap gap = { INFINITY, -INFINITY };

	eeg_for_each(point, &there->points) {
		double height = (double)(delay_of(point) - line->offset_ns) -
				rate * (double)(point->sent_ns - line->at_ns);

		gap.ceiling = EEG_MIN(height, gap.ceiling);
	}
	/* With traffic one way only, the line is pressed against the hull. */
	if (!back)
		return (struct gap){ gap.ceiling, 0 };
	eeg_for_each(point, &back->points) {
		double height =
			(double)(-delay_of(point) - line->offset_ns) -
			rate * (double)(point->received_ns - line->at_ns);

		gap.floor = EEG_MAX(height, gap.floor);
	}
	return gap;
}

static double merit(const struct eeg_hull *there, const struct eeg_hull *back,
		    const struct eeg_offset_line *line, double rate,
		    double reluctance)
{
	struct gap gap = gap_for(there, back, line, rate);

	return gap.ceiling - gap.floor - fabs(rate) * reluctance;
}

static struct eeg_offset_line fit(struct eeg_hull *there, struct eeg_hull *back,
				  double reluctance)
{
	double low = -EEG_DRIFT_MAX, high = EEG_DRIFT_MAX, middle;
	const struct eeg_message *first;
	struct eeg_offset_line line;
	struct gap gap;

	eeg_hull_tidy(there);
	first = there->points.items;
	line.at_ns =
		first->sent_ns +
		(eeg_list_last(&there->points)->sent_ns - first->sent_ns) / 2;
	line.offset_ns = delay_of(first);
	/* The room is a concave function of the rate. */
	for (int i = 0; i < 52; i++) {
		double third = (high - low) / 3;

		if (merit(there, back, &line, low + third, reluctance) <
		    merit(there, back, &line, high - third, reluctance))
			low += third;
		else
			high -= third;
	}
	line.rate = (low + high) / 2;
	gap = gap_for(there, back, &line, line.rate);
	middle = back ? (gap.ceiling + gap.floor) / 2 : gap.ceiling;
	line.offset_ns += eeg_round_ns(middle);
	line.room_ns = back ? gap.ceiling - gap.floor : 0;
	return line;
}

struct eeg_offset_line eeg_fit_line(struct eeg_hull *there,
				    struct eeg_hull *back)
{
	return fit(there, back, RATE_RELUCTANCE_NS);
}

static double span_of(struct eeg_hull *hull)
{
	eeg_hull_tidy(hull);
	return (double)(eeg_list_last(&hull->points)->sent_ns -
			hull->points.items->sent_ns);
}

static double least_delay(const struct eeg_hull *hull, int64_t base)
{
	double least = INFINITY;

	eeg_for_each(point, &hull->points)
		least = fmin(least, (double)(delay_of(point) - base));
	return least;
}

bool eeg_hulls_may_coexist(struct eeg_hull *there, struct eeg_hull *back)
{
	int64_t base = delay_of(there->points.items);

	/* The usual case needs no search. */
	if (least_delay(there, base) + least_delay(back, -base) >= 0)
		return true;
	return fit(there, back, 0).room_ns >=
	       -EEG_DRIFT_MAX * fmax(span_of(there), span_of(back));
}

bool eeg_hulls_fit_one_line(struct eeg_hull *there, struct eeg_hull *back)
{
	double span = fmax(span_of(there), span_of(back));

	return fit(there, back, 0).room_ns >=
	       -EEG_WANDER_USUAL * span * span / 8;
}

struct eeg_hull *eeg_hull_between(struct eeg_hulls *hulls, eeg_ref sender,
				  eeg_ref receiver)
{
	uint64_t index = eeg_map_get(&hulls->by_hosts, sender << 32 | receiver);

	if (index)
		return &hulls->all.items[index - 1];
	eeg_list_add(&hulls->all, (struct eeg_hull){ .sender = sender,
						     .receiver = receiver });
	eeg_map_put(&hulls->by_hosts, sender << 32 | receiver,
		    hulls->all.count);
	return eeg_list_last(&hulls->all);
}

void eeg_hulls_absorb(struct eeg_hulls *hulls, eeg_ref sender, eeg_ref receiver,
		      const struct eeg_hull *more)
{
	eeg_for_each(point, &more->points)
		eeg_hull_add_point(eeg_hull_between(hulls, sender, receiver),
				   point->sent_ns, point->received_ns);
	for (int i = 0; more->samples && i < EEG_SAMPLES; i++)
		if (more->samples->fastest[i].sent_ns)
			eeg_samples_add(
				&eeg_hull_between(hulls, sender, receiver)
					 ->samples,
				more->samples->fastest[i],
				more->samples->slice_bits);
}

void eeg_hulls_free(struct eeg_hulls *hulls)
{
	eeg_for_each(hull, &hulls->all)
		eeg_hull_free(hull);
	eeg_list_free(&hulls->all);
	eeg_map_free(&hulls->by_hosts);
}
