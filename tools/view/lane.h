/* SPDX-License-Identifier: Apache-2.0 */
/* One lane of a tile: events that can be told apart, and columns of the rest.
 */
#ifndef EEG_TOOLS_VIEW_LANE_H
#define EEG_TOOLS_VIEW_LANE_H

#include "tools/render/json_writer.h"
#include "tools/trace/zoom/shape.h"

struct eeg_columns {
	int64_t from_ts;
	int64_t width_ns;
	double per_ns;
	size_t count;
	size_t singles_max; /* past this many, only long ones are kept */
	bool as_steps; /* an event's start and id count from those of the one
			  before */
};

/* Zeroed is empty. */
struct eeg_lane {
	eeg_shapes singles;
	struct eeg_band *bands[EEG_ACTIVITIES_SHOWN];
	bool is_crowded;
};

void eeg_lane_add(struct eeg_lane *lane, const struct eeg_columns *columns,
		  const struct eeg_shape *shape);
/* Into the columns, however long it is. */
void eeg_lane_merge(struct eeg_lane *lane, const struct eeg_columns *columns,
		    const struct eeg_shape *shape);

/* After the last shape. */
void eeg_lane_settle(struct eeg_lane *lane);

/*
 * Two fields, each a flat list of numbers. "events" has ts, dur, activity,
 * thread, site and id. "cells" has the first column, the number of columns,
 * activity, thousandths of the time, and count. The time is that of `whole`,
 * where that has any; or else one thread's.
 */
void eeg_put_lane(struct eeg_json *json, const struct eeg_lane *lane,
		  const struct eeg_columns *columns,
		  const struct eeg_lane *whole);

void eeg_lane_free(struct eeg_lane *lane);

#endif
