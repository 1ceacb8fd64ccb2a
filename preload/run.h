/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What the processes of one run share, and how a new program comes to know it.
 *
 * A forked child has it in memory. For a new program, the call that starts it
 * adds one entry to the environment (preload/handover.h). That does not depend
 * on the parent's staying alive or readable, and costs the same whatever its
 * size.
 */
#ifndef EEG_PRELOAD_RUN_H
#define EEG_PRELOAD_RUN_H

#include "format/usage_file.h"
#include "preload/settings.h"

enum eeg_run_flag {
	EEG_RUN_SECCOMP = 1,	 /* a filter, which outlives exec */
	EEG_RUN_NO_OPTIONS = 2,	 /* one that forbids only optional calls */
	EEG_RUN_OWN_PRELOAD = 4, /* the entry before this one is ours too */
};

struct eeg_run {
	uint64_t id;
	uint64_t folder_hash; /* of EEG_DIR as it was given */
	uint64_t window_hash; /* of the clock and settings that start_ns is for
			       */
	uint64_t start_ns;
	uint64_t paused_wall_ns; /* not 0: it was paused at that moment */
	uint64_t reserve;
	uint64_t told[EEG_TOLD_MAX];
	uint32_t pid; /* with the number of its next image */
	uint32_t image;
	uint32_t flags;
	/* The file of the nearest ancestor that has one, within the folder. */
	char file[EEG_FILE_NAME_MAX + 20];
	char folder[PATH_MAX]; /* absolute */
};

extern struct eeg_run eeg_run EEG_HIDDEN;

#endif
