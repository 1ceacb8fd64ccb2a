/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The page that the processes of one user and one boot share in a folder. It
 * is only a cache of what the folder holds: all zeros is a valid state, and the
 * next process then counts again. No reader of traces needs it.
 */
#ifndef EEG_FORMAT_USAGE_FILE_H
#define EEG_FORMAT_USAGE_FILE_H

#include "format/process_file.h"

/* Followed by a hash of the boot id and the uid. */
#define EEG_USAGE_PREFIX ".usage-"
/* In a user's folder: its number among those, which gives its share. */
#define EEG_SHARE_FILE ".share"
#define EEG_USAGE_MAGIC 0x6567617375474545ULL
#define EEG_LONG_FILES_MAX 64
#define EEG_FILE_NAME_MAX 48

struct eeg_usage {
	uint64_t magic;
	uint64_t bytes;		  /* the lengths of the folder's files */
	int64_t until_recount;	  /* bytes that may be added before that */
	uint64_t user_folders;	  /* which have shares of the limit */
	uint64_t sweeper_wall_ns; /* when a sweep last showed life; or 0 */
	/* No sweep before then, for a new file and for a growing one. */
	uint64_t rest_wall_ns[2];
	uint64_t evicted_files;
	uint64_t evicted_until_wall_ns;

	/* eeg-ctl's last words, for processes that have no file yet. */
	uint64_t paused_wall_ns;
	uint64_t resumed_wall_ns;
	uint64_t has_waiters;

	/* Files that were lengthened ahead by a process that cannot cut them.
	 */
	struct {
		uint32_t pid; /* 0 if it is free */
		char name[EEG_FILE_NAME_MAX];
	} long_files[EEG_LONG_FILES_MAX];
} __attribute__((aligned(EEG_PAGE)));

_Static_assert(sizeof(struct eeg_usage) == EEG_PAGE, "layout");

#endif
