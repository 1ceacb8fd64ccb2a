/* SPDX-License-Identifier: Apache-2.0 */
/* Percentiles of durations, to within 1%, in memory that does not grow. */
#ifndef EEG_TOOLS_ANALYSIS_HISTOGRAM_H
#define EEG_TOOLS_ANALYSIS_HISTOGRAM_H

#include "tools/base/map.h"

/* Zeroed is empty. */
struct eeg_histogram {
	struct eeg_map buckets;
	uint64_t *small; /* in place of the map for short times, once there are
			    many */
	uint64_t count;
	int64_t min;
	int64_t max;
};

void eeg_histogram_add(struct eeg_histogram *histogram, int64_t value);

/* The smallest value that `percent` of them do not exceed; 0 if empty. */
int64_t eeg_percentile(const struct eeg_histogram *histogram, unsigned percent);

void eeg_histogram_free(struct eeg_histogram *histogram);

#endif
