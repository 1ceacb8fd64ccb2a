/* SPDX-License-Identifier: Apache-2.0 */
/* Turning a host's own time into aligned time. */
#ifndef EEG_TOOLS_TRACE_TIMELINE_H
#define EEG_TOOLS_TRACE_TIMELINE_H

#include "tools/trace/trace.h"

/* Borrows the trace's knots. With none, time is left as it is. */
struct eeg_timeline {
	const struct eeg_knot *knots;
	size_t count;
	/* The piece used last. */
	int64_t from_ns;
	int64_t to_ns;
	struct eeg_knot base;
	double excess; /* aligned time per local time, less one */
};

/* One for each row of ->hosts. The caller frees the array. */
struct eeg_timeline *eeg_timelines_of(const struct eeg_trace *trace);

void eeg_timeline_seek(struct eeg_timeline *timeline, int64_t local_ns);

static inline int64_t eeg_aligned_ns(struct eeg_timeline *timeline,
				     int64_t local_ns)
{
	int64_t elapsed;

	if (local_ns < timeline->from_ns || local_ns >= timeline->to_ns)
		eeg_timeline_seek(timeline, local_ns);
	elapsed = local_ns - timeline->base.local_ns;
	return timeline->base.aligned_ns + elapsed +
	       (int64_t)((double)elapsed * timeline->excess);
}

/* The reference host's wall clock at a `ts` of 0. */
int64_t eeg_wall_origin(const struct eeg_trace *trace);

/* As a `ts`. For occasional use. */
int64_t eeg_trace_time(const struct eeg_trace *trace, eeg_ref host,
		       int64_t local_ns);

#endif
