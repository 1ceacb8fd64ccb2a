/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Where an attached library writes. That is the trace's folder if the process
 * can reach it. Else it is a private one among the process's own temporary
 * files, which is emptied into the trace's at the end.
 */
#ifndef EEG_TOOLS_RECORD_ATTACH_STAGING_H
#define EEG_TOOLS_RECORD_ATTACH_STAGING_H

#include "tools/record/tasks.h"

struct eeg_stage {
	uint64_t device; /* with the inode, of the folder that it is in */
	uint64_t inode;
	uint32_t user;
	int parent;
	int fd;
	char *path; /* as the process sees it */
};

typedef EEG_LIST(struct eeg_stage) eeg_stages;

/* The first from `*choice` on that can be had, which it advances to; or NULL.
 */
const char *eeg_choose_folder(eeg_stages *stages, const struct eeg_views *views,
			      uint32_t pid, unsigned *choice);

/* Prints the error, if any. It frees the stages. */
bool eeg_collect_stages(eeg_stages *stages, const struct eeg_views *views);

/* A process that makes no call cannot note that its recording has ended. */
void eeg_end_files(const eeg_stages *stages, const struct eeg_tasks *tasks,
		   uint64_t run_id);

#endif
