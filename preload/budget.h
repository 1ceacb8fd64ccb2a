/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The room on disk that a folder's processes share.
 *
 * Each asks here before it lengthens a file. Three rules apply:
 *
 *  - The folder stays within EEG_MAX_TOTAL.
 *  - The volume keeps a reserve, which is the program's.
 *  - A file grows only while it leaves as much room as it takes, so that a busy
 *    process cannot shut out those that start later.
 *
 * The sum is kept in a shared page (format/usage_file.h). When room is short,
 * and now and then anyway, one process counts the folder and removes the oldest
 * finished files. eeg-record uses this too. Callers are inside.
 */
#ifndef EEG_PRELOAD_BUDGET_H
#define EEG_PRELOAD_BUDGET_H

#include "format/usage_file.h"
#include "preload/sys.h"

/* The folder's page is mapped over this. It works unshared, too. */
extern struct eeg_usage eeg_usage EEG_HIDDEN;

/* What a run should leave free on this folder's volume, as things stand. */
uint64_t eeg_choose_reserve(const char *folder);

struct eeg_budget_terms {
	const struct eeg_identity *self;
	uint64_t reserve;
	unsigned share;	 /* 0 for the folder itself; n for its nth user's */
	bool starts_run; /* the user may have tidied up since the last count */
};

/* Returns 0, or a negative errno if the folder cannot be written. */
int eeg_budget_open(const char *folder, struct eeg_budget_terms terms);

struct eeg_demand {
	const char *path; /* on the volume */
	uint64_t held;	  /* by the file already; 0 for a new one */
	uint64_t more;
	/* Files last written before this are worth less than the new bytes. */
	uint64_t worth_wall_ns;
};

/* EEG_STOP_NONE if the bytes are granted. */
enum eeg_stop_reason eeg_budget_take(const struct eeg_demand *demand);
void eeg_budget_give_back(uint64_t bytes);

/* Whether bytes that were granted could be missing when they are needed. */
bool eeg_disk_is_tight(const char *path);

/* Whether that explains why a store into a file's mapping failed. */
bool eeg_disk_is_nearly_full(const char *path);

/* The share of a user's folder that is about to be made. */
unsigned eeg_budget_next_share(void);

/* Passes what the folder has lost on to the tools. */
void eeg_budget_report(struct eeg_process_header *header);

/* Asks others to cut this process's file once it has ended. */
void eeg_budget_note_long_file(const char *name);
/* Does that for one pid, or with 0 for all. */
void eeg_budget_trim_long_files(uint32_t pid);
bool eeg_budget_has_long_file(uint32_t pid);

#endif
