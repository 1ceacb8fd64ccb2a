/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/trace/timeline.h"

/* Whatever a file says, time must not run backwards or overflow. */
#define MAX_EXCESS 0.5

struct eeg_timeline *eeg_timelines_of(const struct eeg_trace *trace)
{
	struct eeg_timeline *all = eeg_alloc(trace->hosts.count, sizeof(*all));

	eeg_for_each_row(knot, &trace->knots) {
		struct eeg_timeline *timeline = &all[knot->host];

		if (!timeline->count)
			timeline->knots = knot;
		if (knot == timeline->knots + timeline->count)
			timeline->count++;
	}
	return all;
}

void eeg_timeline_seek(struct eeg_timeline *timeline, int64_t local_ns)
{
	const struct eeg_knot *knots = timeline->knots;
	size_t low = 0, high = timeline->count ? timeline->count - 1 : 0;
	double local, aligned;

	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		if (knots[middle].local_ns <= local_ns)
			low = middle;
		else
			high = middle;
	}
	/* The first and last pieces go on for ever. */
	timeline->from_ns = low ? knots[low].local_ns : INT64_MIN;
	timeline->to_ns =
		high + 1 < timeline->count ? knots[high].local_ns : INT64_MAX;
	if (!timeline->count)
		return;
	timeline->base = knots[low];
	local = (double)(knots[high].local_ns - knots[low].local_ns);
	aligned = (double)(knots[high].aligned_ns - knots[low].aligned_ns);
	timeline->excess = local > 0 ? (aligned - local) / local : 0;
	timeline->excess =
		EEG_MAX(-MAX_EXCESS, EEG_MIN(timeline->excess, MAX_EXCESS));
}

int64_t eeg_trace_time(const struct eeg_trace *trace, eeg_ref host,
		       int64_t local_ns)
{
	struct eeg_timeline *all = eeg_timelines_of(trace);
	int64_t aligned = eeg_aligned_ns(&all[host], local_ns);

	free(all);
	return aligned - eeg_overview(trace)->origin_ns;
}

int64_t eeg_wall_origin(const struct eeg_trace *trace)
{
	eeg_ref row = eeg_overview(trace)->reference_host;
	const struct eeg_host *host = &trace->hosts.rows[row];

	return host->first_ns + host->wall_minus_monotonic_ns -
	       eeg_trace_time(trace, row, host->first_ns);
}
