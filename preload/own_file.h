/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The process file as a thing on disk. No descriptor is held, and its name may
 * come to mean something else, so it is known by its device and inode.
 */
#ifndef EEG_PRELOAD_OWN_FILE_H
#define EEG_PRELOAD_OWN_FILE_H

#include <sys/types.h>

#include "preload/sys.h"

/* Why there is no more space, or no more file. */
struct eeg_shortage {
	enum eeg_stop_reason reason;
	int error;
};

/* Makes an empty one. Returns a descriptor, or a negative errno. */
long eeg_own_file_create(const char *path);

/* Where it was last seen. */
const char *eeg_own_file_path(void);

/*
 * Finds it, even after a rename, by the mapping of its first page. Returns a
 * descriptor; or else a negative number, with the reason.
 */
long eeg_own_file_open(int access, const void *first_page, uint64_t *length,
		       struct eeg_shortage *why_not);

/* Whether it has left the folder, or lost the suffix, that the tools go by. */
bool eeg_own_file_has_strayed(void);

/* Lets that user resize it, and no more. False if it could not be arranged. */
bool eeg_own_file_admit(long fd, uid_t user);

/* Leaves this header beside where the file was made. */
void eeg_own_file_leave_stub(const struct eeg_process_header *header);

#endif
