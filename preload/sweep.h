/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Counting the files of a folder, and removing the oldest that may go.
 *
 * A file may go only if its name, magic and owner show it to be a recorder's,
 * its process has ended, and its header agrees to be removed at this limit.
 */
#ifndef EEG_PRELOAD_SWEEP_H
#define EEG_PRELOAD_SWEEP_H

#include "format/usage_file.h"
#include "preload/sys.h"

struct eeg_census {
	uint64_t bytes;
	uint64_t files;
	uint64_t usage_files; /* one for each user and machine that writes here
			       */
	uint64_t user_folders;

	long folder;			 /* a descriptor */
	struct eeg_old_file *candidates; /* a heap, oldest first */
	size_t count;
	size_t room;
};

struct eeg_eviction {
	const struct eeg_identity *self;
	uint64_t bytes;		 /* to be freed */
	uint64_t before_wall_ns; /* only what was last written before this */
	bool only_own_run;
};

/* Both show life in the usage page. End the census even if it failed. */
bool eeg_take_census(struct eeg_census *census, const char *folder,
		     struct eeg_usage *usage);
/* Returns the bytes freed. */
uint64_t eeg_evict(struct eeg_census *census, const struct eeg_eviction *wish,
		   struct eeg_usage *usage);
void eeg_end_census(struct eeg_census *census);

/*
 * Cuts the unused tail off a process file. Returns the bytes freed, or -EBUSY
 * if its process may yet write.
 */
long eeg_trim_finished(const char *path, const struct eeg_identity *self);

#endif
