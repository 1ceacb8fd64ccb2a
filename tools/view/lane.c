/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/view/lane.h"

#include <math.h>
#include <string.h>

#define LONG_COLUMNS 2
/* Less than this is left over from rounding. */
#define TRACE_OF_EVENT 1e-6

struct amount {
	double busy; /* in columns */
	double count;
};

struct cell {
	struct amount own;
	struct amount change; /* from here on, until the lane is settled */
};

/* Only the columns that are in use, since most threads live in very few. */
struct eeg_band {
	size_t first;
	size_t end;
	struct cell cells[];
};

static struct eeg_band *widen(struct eeg_band *old, size_t first, size_t end,
			      size_t limit)
{
	struct eeg_band *band;

	if (old) {
		/* At least doubled, so that it is seldom copied. */
		size_t width = old->end - old->first;

		first = first < old->first ? first - EEG_MIN(first, width) :
					     old->first;
		end = end > old->end ? EEG_MIN(end + width, limit) : old->end;
	}
	band = eeg_alloc(1,
			 sizeof(*band) + (end - first) * sizeof(struct cell));
	band->first = first;
	band->end = end;
	if (old)
		memcpy(band->cells + (old->first - first), old->cells,
		       (old->end - old->first) * sizeof(struct cell));
	free(old);
	return band;
}

/* The cell of column `first`, with those up to `last` after it. */
static struct cell *cells_of(struct eeg_band **band,
			     const struct eeg_columns *columns, size_t first,
			     size_t last)
{
	if (!*band || first < (*band)->first || last >= (*band)->end)
		*band = widen(*band, first, last + 1, columns->count + 1);
	return (*band)->cells + (first - (*band)->first);
}

static struct amount amount_in(const struct eeg_band *band, size_t column)
{
	return band && column >= band->first && column < band->end ?
		       band->cells[column - band->first].own :
		       (struct amount){ 0 };
}

static void add_to(struct amount *sum, struct amount each, double times)
{
	sum->busy += each.busy * times;
	sum->count += each.count * times;
}

void eeg_lane_merge(struct eeg_lane *lane, const struct eeg_columns *columns,
		    const struct eeg_shape *shape)
{
	double from = (double)(shape->start_ns - columns->from_ts) *
		      columns->per_ns,
	       to = (double)(shape->end_ns - columns->from_ts) *
		    columns->per_ns;
	struct amount whole = { (double)eeg_shape_busy_ns(shape) *
					columns->per_ns,
				(double)eeg_shape_count(shape) };
	double count = (double)columns->count, each;
	struct eeg_band **band = &lane->bands[shape->activity];
	struct cell *cells;
	size_t first, last;

	first = (size_t)(int64_t)EEG_MAX(0, EEG_MIN(from, count));
	if (from >= 0 && to <= (double)(int64_t)first + 1) {
		add_to(&cells_of(band, columns, first, first)->own, whole, 1);
		return;
	}
	if (to <= 0 || to <= from || from >= count)
		return;
	each = 1 / (to - from);
	from = EEG_MAX(from, 0);
	to = EEG_MIN(to, count);
	last = (size_t)to;
	cells = cells_of(band, columns, first, last);
	add_to(&cells->change, whole, each);
	add_to(&cells->own, whole, each * ((double)first - from));
	add_to(&cells[last - first].change, whole, -each);
	add_to(&cells[last - first].own, whole, each * (to - (double)last));
}

static bool is_long(const struct eeg_columns *columns,
		    const struct eeg_shape *shape)
{
	return shape->end_ns - shape->start_ns >=
	       LONG_COLUMNS * columns->width_ns;
}

void eeg_lane_add(struct eeg_lane *lane, const struct eeg_columns *columns,
		  const struct eeg_shape *shape)
{
	size_t kept = 0;

	if (shape->is_crowd || (lane->is_crowded && !is_long(columns, shape))) {
		eeg_lane_merge(lane, columns, shape);
		return;
	}
	eeg_list_add(&lane->singles, *shape);
	if (lane->is_crowded || lane->singles.count <= columns->singles_max)
		return;
	lane->is_crowded = true;
	eeg_for_each(single, &lane->singles) {
		if (is_long(columns, single))
			lane->singles.items[kept++] = *single;
		else
			eeg_lane_merge(lane, columns, single);
	}
	lane->singles.count = kept;
}

static int compare_shapes(const void *left, const void *right)
{
	const struct eeg_shape *a = left, *b = right;

	return a->start_ns != b->start_ns ?
		       EEG_ORDER(a->start_ns, b->start_ns) :
		       EEG_ORDER(a->index, b->index);
}

void eeg_lane_settle(struct eeg_lane *lane)
{
	eeg_list_sort(&lane->singles, compare_shapes);
	for (int activity = 0; activity < EEG_ACTIVITIES_SHOWN; activity++) {
		struct eeg_band *band = lane->bands[activity];
		struct amount level = { 0 };

		for (size_t i = 0; band && i < band->end - band->first; i++) {
			add_to(&level, band->cells[i].change, 1);
			add_to(&band->cells[i].own, level, 1);
		}
	}
}

/* -1 if the column is empty. */
static int64_t thousandths(const struct eeg_band *band,
			   const struct eeg_band *whole, size_t column)
{
	struct amount own = amount_in(band, column);
	double share = own.busy / EEG_MAX(amount_in(whole, column).busy, 1);

	if (own.count < TRACE_OF_EVENT && share < TRACE_OF_EVENT)
		return -1;
	return (int64_t)(EEG_MAX(0, EEG_MIN(share, 1)) * 1000 + 0.5);
}

static void put_cells(struct eeg_json *json, const struct eeg_lane *lane,
		      size_t columns, const struct eeg_band *whole)
{
	for (int activity = 0; activity < EEG_ACTIVITIES_SHOWN; activity++) {
		const struct eeg_band *band = lane->bands[activity];
		size_t limit = band ? EEG_MIN(band->end, columns) : 0;

		for (size_t first = band ? band->first : 0, end; first < limit;
		     first = end) {
			int64_t share = thousandths(band, whole, first);
			double count = amount_in(band, first).count;

			for (end = first + 1;
			     end < limit &&
			     thousandths(band, whole, end) == share;
			     end++)
				count += amount_in(band, end).count;
			if (share < 0)
				continue;
			eeg_json_uint(json, NULL, first);
			eeg_json_uint(json, NULL, end - first);
			eeg_json_int(json, NULL, activity);
			eeg_json_int(json, NULL, share);
			eeg_json_int(json, NULL, llround(count));
		}
	}
}

void eeg_put_lane(struct eeg_json *json, const struct eeg_lane *lane,
		  const struct eeg_columns *columns,
		  const struct eeg_lane *whole)
{
	static const struct eeg_shape origin;

	eeg_json_open_array(json, "events");
	eeg_for_each(shape, &lane->singles) {
		const struct eeg_shape *before =
			columns->as_steps && shape > lane->singles.items ?
				shape - 1 :
				&origin;

		eeg_json_int(json, NULL, shape->start_ns - before->start_ns);
		eeg_json_int(json, NULL, shape->end_ns - shape->start_ns);
		eeg_json_uint(json, NULL, shape->activity);
		eeg_json_uint(json, NULL, shape->thread);
		eeg_json_uint(json, NULL, shape->site);
		eeg_json_int(json, NULL,
			     (int64_t)(shape->index - before->index));
	}
	eeg_json_close_array(json);
	eeg_json_open_array(json, "cells");
	put_cells(json, lane, columns->count,
		  whole ? whole->bands[EEG_ACTIVITY_OUTSIDE] : NULL);
	eeg_json_close_array(json);
}

void eeg_lane_free(struct eeg_lane *lane)
{
	eeg_list_free(&lane->singles);
	for (int activity = 0; activity < EEG_ACTIVITIES_SHOWN; activity++)
		free(lane->bands[activity]);
}
