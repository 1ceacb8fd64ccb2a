/* SPDX-License-Identifier: Apache-2.0 */
/* How much CPU processes and threads have used, and waited for, between looks.
 */
#ifndef EEG_TOOLS_TOP_USAGE_H
#define EEG_TOOLS_TOP_USAGE_H

#include "tools/base/map.h"

/* Shares of one CPU; negative where they are not known. */
struct eeg_usage {
	double cpu;
	double run_queue;
};

/* Zeroed is new. */
struct eeg_meter {
	struct eeg_map before;
	struct eeg_map now;
	int64_t interval_ns;
	uint64_t turned_ns;
};

/* Before each look's readings. */
void eeg_meter_turn(struct eeg_meter *meter);

struct eeg_usage eeg_thread_usage(struct eeg_meter *meter, uint32_t pid,
				  uint32_t tid);
/* With that of its threads that have ended, or are not traced. */
double eeg_process_cpu(struct eeg_meter *meter, uint32_t pid);

void eeg_meter_free(struct eeg_meter *meter);

#endif
