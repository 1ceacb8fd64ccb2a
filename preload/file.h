/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Space in the process file, with no descriptor held.
 *
 * The file grows by truncate() and is mapped in windows, each made from its
 * predecessor by mremap(). A page gets its disk block before it is touched,
 * so a full disk is an error here and never a SIGBUS. Callers are inside
 * (preload/inside.h).
 */
#ifndef EEG_PRELOAD_FILE_H
#define EEG_PRELOAD_FILE_H

#include "format/process_file.h"
#include "preload/sys.h"

/* Why there is no space. */
struct eeg_shortage {
	enum eeg_stop_reason reason;
	int error;
};

/* Both return 0 or a negative errno. Publishing maps eeg_header. */
int eeg_file_create(const char *path);
int eeg_file_publish(const struct eeg_process_header *draft);

const char *eeg_file_path(void);

/* Returns `size` zeroed, writable bytes, or NULL. */
void *eeg_file_allocate(uint32_t size, struct eeg_shortage *shortage);

/* Takes a finished block out of the resident set, and brings one back. */
void eeg_file_release(void *block, uint32_t size);
bool eeg_file_back(void *block, uint32_t size);

/* Gives the file its full size, sparsely, while its path is within reach. */
void eeg_file_extend_fully(void);

/* Prepares some space that can be handed out with no system call. */
void eeg_file_stock_up(void);

/* Cuts off the unused tail. The file grows again if more is recorded. */
void eeg_file_trim(void);

#endif
