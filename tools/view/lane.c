/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/view/lane.h"

#include <math.h>

#define LONG_COLUMNS 2
/* Less than this is left over from rounding. */
#define TRACE_OF_EVENT 1e-6

struct amount {
	double busy; /* in columns */
	double count;
};

struct eeg_cell {
	struct amount own;
	struct amount change; /* from here on, until the lane is settled */
};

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
	struct eeg_cell *cells;
	size_t first, last;

	if (!lane->cells[shape->activity])
		lane->cells[shape->activity] =
			eeg_alloc(columns->count + 1, sizeof(*cells));
	cells = lane->cells[shape->activity];
	first = (size_t)(int64_t)EEG_MAX(0, EEG_MIN(from, count));
	if (from >= 0 && to <= (double)(int64_t)first + 1) {
		add_to(&cells[first].own, whole, 1);
		return;
	}
	if (to <= 0 || to <= from || from >= count)
		return;
	each = 1 / (to - from);
	from = EEG_MAX(from, 0);
	to = EEG_MIN(to, count);
	last = (size_t)to;
	add_to(&cells[first].change, whole, each);
	add_to(&cells[first].own, whole, each * ((double)first - from));
	add_to(&cells[last].change, whole, -each);
	add_to(&cells[last].own, whole, each * (to - (double)last));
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

void eeg_lane_settle(struct eeg_lane *lane, const struct eeg_columns *columns)
{
	eeg_list_sort(&lane->singles, compare_shapes);
	for (int activity = 0; activity < EEG_ACTIVITY_LIMIT; activity++) {
		struct eeg_cell *cells = lane->cells[activity];
		struct amount level = { 0 };

		for (size_t i = 0; cells && i < columns->count; i++) {
			add_to(&level, cells[i].change, 1);
			add_to(&cells[i].own, level, 1);
		}
	}
}

/* printf() would take most of a zoom's time. */
static void put_numbers(FILE *out, const int64_t *numbers, size_t count,
			size_t index)
{
	char text[8 * 22], *start = text + sizeof(text);

	while (count--) {
		uint64_t size = numbers[count] < 0 ? -(uint64_t)numbers[count] :
						     (uint64_t)numbers[count];

		do
			*--start = (char)('0' + size % 10);
		while (size /= 10);
		if (numbers[count] < 0)
			*--start = '-';
		if (count || index)
			*--start = ',';
	}
	fwrite_unlocked(start, 1, (size_t)(text + sizeof(text) - start), out);
}

/* -1 if the column is empty. */
static int64_t thousandths(const struct eeg_cell *cells,
			   const struct eeg_cell *whole, size_t column)
{
	double share = cells[column].own.busy /
		       (whole ? EEG_MAX(whole[column].own.busy, 1) : 1);

	if (cells[column].own.count < TRACE_OF_EVENT && share < TRACE_OF_EVENT)
		return -1;
	return (int64_t)(EEG_MAX(0, EEG_MIN(share, 1)) * 1000 + 0.5);
}

static void put_cells(FILE *out, const struct eeg_lane *lane, size_t columns,
		      const struct eeg_cell *whole)
{
	size_t listed = 0;

	for (int activity = 0; activity < EEG_ACTIVITY_LIMIT; activity++) {
		const struct eeg_cell *cells = lane->cells[activity];

		for (size_t first = 0, end; cells && first < columns;
		     first = end) {
			int64_t share = thousandths(cells, whole, first);
			double count = cells[first].own.count;

			for (end = first + 1;
			     end < columns &&
			     thousandths(cells, whole, end) == share;
			     end++)
				count += cells[end].own.count;
			if (share >= 0)
				put_numbers(out,
					    (int64_t[]){ (int64_t)first,
							 (int64_t)(end - first),
							 activity, share,
							 llround(count) },
					    5, listed++);
		}
	}
}

void eeg_put_lane(FILE *out, const struct eeg_lane *lane,
		  const struct eeg_columns *columns,
		  const struct eeg_lane *whole)
{
	fputs("\"events\":[", out);
	eeg_for_each(shape, &lane->singles)
		put_numbers(out,
			    (int64_t[]){ shape->start_ns,
					 shape->end_ns - shape->start_ns,
					 shape->activity, shape->thread,
					 (int64_t)shape->site,
					 (int64_t)shape->index },
			    6, (size_t)(shape - lane->singles.items));
	fputs("],\"cells\":[", out);
	put_cells(out, lane, columns->count,
		  whole ? whole->cells[EEG_ACTIVITY_OUTSIDE] : NULL);
	fputc(']', out);
}

void eeg_lane_free(struct eeg_lane *lane)
{
	eeg_list_free(&lane->singles);
	for (int activity = 0; activity < EEG_ACTIVITY_LIMIT; activity++)
		free(lane->cells[activity]);
}
