/* SPDX-License-Identifier: Apache-2.0 */
/* Watching tasks without perf events, by polling what /proc has counted. */
#ifndef EEG_TOOLS_RECORD_SCHEDSTAT_H
#define EEG_TOOLS_RECORD_SCHEDSTAT_H

#include "tools/record/tasks.h"

/* Zeroed is new. */
struct eeg_poller {
	uint64_t polls;
	struct eeg_map
		strangers; /* pids that were no children of watched ones */
};

/* Adds the threads and children that are new, and drops those that have gone.
 */
void eeg_poll_schedstat(struct eeg_poller *poller, struct eeg_tasks *tasks);

void eeg_poller_free(struct eeg_poller *poller);

#endif
