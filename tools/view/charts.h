/* SPDX-License-Identifier: Apache-2.0 */
/* What the page must know of a thread's samples to make room for their flame
 * chart. It comes from a few of them. */
#ifndef EEG_TOOLS_VIEW_CHARTS_H
#define EEG_TOOLS_VIEW_CHARTS_H

#include "tools/graph/graph.h"
#include "tools/trace/seeker.h"

/* Zeroed if the thread has no samples. */
struct eeg_chart {
	uint64_t samples;  /* about */
	int64_t sample_ns; /* the CPU time that one stands for, on average */
	unsigned depth;	   /* in rows, that nearly all of them fit */
};

/* By thread. The caller frees the array. */
struct eeg_chart *eeg_survey_charts(struct eeg_seeker *seeker);

/* Only this chunk of the track. */
static inline struct eeg_track eeg_chunk_of_track(struct eeg_track track,
						  uint32_t chunk)
{
	return (struct eeg_track){ track.graph, chunk, chunk + 1, chunk, 0 };
}

#endif
