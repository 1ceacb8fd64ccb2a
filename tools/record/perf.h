/* SPDX-License-Identifier: Apache-2.0 */
/* Watching tasks through perf events. */
#ifndef EEG_TOOLS_RECORD_PERF_H
#define EEG_TOOLS_RECORD_PERF_H

#include "tools/record/tasks.h"

struct eeg_perf;

struct eeg_perf_options {
	eeg_numbers pids;
	bool is_attached;   /* else it starts at the process's next exec */
	uint64_t frequency; /* of samples; 0 for none */
	uint64_t stack_bytes;
};

/* NULL, with errno set, if it cannot. Adds what it can see to the tasks'
 * remarks. */
struct eeg_perf *eeg_perf_open(struct eeg_tasks *tasks,
			       const struct eeg_perf_options *options);

/* Takes in what happened before `ns`. */
void eeg_perf_read(struct eeg_perf *perf, uint64_t ns);

void eeg_perf_close(struct eeg_perf *perf);

#endif
