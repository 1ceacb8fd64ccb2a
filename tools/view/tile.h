/* SPDX-License-Identifier: Apache-2.0 */
/* What some rows of the timeline show in a window, at a width of so many
 * columns. */
#ifndef EEG_TOOLS_VIEW_TILE_H
#define EEG_TOOLS_VIEW_TILE_H

#include "tools/view/study.h"

#define EEG_TILE_COLUMNS_MAX 4096

/* Each is also the letter that starts a row's name, as in "t12" or "c1.0". */
enum eeg_row_type {
	EEG_ROW_PATH = 'k',
	EEG_ROW_HOST = 'h',
	EEG_ROW_CPU = 'c',
	EEG_ROW_PROCESS = 'p',
	EEG_ROW_THREAD = 't',
};

struct eeg_row {
	enum eeg_row_type type;
	eeg_ref id; /* of a CPU, its host's */
	unsigned cpu;
};

typedef EEG_LIST(struct eeg_row) eeg_rows;
typedef EEG_LIST(uint64_t) eeg_ids;

struct eeg_tile_query {
	int64_t from_ts;
	int64_t column_ns;
	size_t columns;
	eeg_rows rows;
	uint64_t budget;     /* as a zoom's */
	size_t lane_limit;   /* in a lane with more events, the short ones are
				merged */
	size_t sample_limit; /* of all rows together */
	bool as_steps;	     /* see lane.h */
	const struct eeg_study *path;
	eeg_ids *ids; /* may be NULL; takes those of the events that are shown
			 singly */
};

static inline int64_t eeg_tile_end(const struct eeg_tile_query *query)
{
	return query->from_ts + query->column_ns * (int64_t)query->columns;
}

/* The fields of a tile. The rows must exist. */
void eeg_put_tile(struct eeg_json *json, struct eeg_scene *scene,
		  const struct eeg_tile_query *query);

/* The index of the first step that ends after `ts`. */
size_t eeg_step_after(const struct eeg_study *study, int64_t ts);

#endif
