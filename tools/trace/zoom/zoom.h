/* SPDX-License-Identifier: Apache-2.0 */
/* The shapes in a window of time, at a cost that the trace's size does not
 * raise. */
#ifndef EEG_TOOLS_TRACE_ZOOM_ZOOM_H
#define EEG_TOOLS_TRACE_ZOOM_ZOOM_H

#include "tools/trace/seeker.h"
#include "tools/trace/zoom/shape.h"

struct eeg_zoom_query {
	int64_t from_ts;
	int64_t to_ts;
	const bool *hosts; /* by row; NULL for all */
	/* About how many events and shapes may be read. With 0, only the
	 * coarsest. */
	uint64_t budget;
	/* Its times are aligned, as `ts` is, and its index is the event's id.
	 */
	void (*take)(void *context, const struct eeg_shape *shape);
	void *context;
};

/* NULL if the trace lacks some of its summaries. Borrows the seeker. */
struct eeg_zoom *eeg_zoom_new(struct eeg_seeker *seeker);

/* Returns the length of the longest crowd; 0 if every event was given singly.
 */
int64_t eeg_zoom_into(struct eeg_zoom *zoom,
		      const struct eeg_zoom_query *query);

void eeg_zoom_free(struct eeg_zoom *zoom);

#endif
