/* SPDX-License-Identifier: Apache-2.0 */
/* Who has the other end of what a running process is blocked on. */
#ifndef EEG_TOOLS_RECORD_HOLDERS_H
#define EEG_TOOLS_RECORD_HOLDERS_H

#include "tools/record/tasks.h"

/* Zeroed is empty. */
struct eeg_holders {
	eeg_numbers pids;
	struct eeg_map
		inodes; /* of those pipes, and of the sockets at those ends */
};

/*
 * Finds those that the family's threads have long been waiting for, through a
 * pipe, a socket or a file lock; then those that these wait for.
 */
void eeg_find_holders(struct eeg_holders *holders, const eeg_numbers *family);

/* Writes the pipes, the file locks and those sockets that a process has. */
void eeg_record_holdings(const struct eeg_holders *holders,
			 struct eeg_watched_process *process, uint64_t ns);

void eeg_holders_free(struct eeg_holders *holders);

#endif
