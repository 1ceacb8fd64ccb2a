/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Where a process writes, and which run it belongs to.
 *
 * The environment is never changed, so a new program learns both from the
 * file of the image that it replaced, or from the one that an ancestor has
 * mapped. A relative EEG_DIR thereby keeps its meaning after a chdir().
 */
#ifndef EEG_PRELOAD_LINEAGE_H
#define EEG_PRELOAD_LINEAGE_H

#include <sys/types.h>

#include "format/process_file.h"
#include "preload/sys.h"

/* Fills in the run. False if this process must not record at all. */
bool eeg_lineage_trace(struct eeg_process_header *draft);

/* Sets ->exec_count. Returns 0 or a negative errno. */
int eeg_lineage_create_file(struct eeg_identity *self);

/* Tells an ancestor's file, or else the user, that this process has none. */
void eeg_lineage_report_failure(enum eeg_stop_reason reason, int error);

void eeg_count_untraced_child(struct eeg_process_header *parent,
			      enum eeg_stop_reason reason, int error);

/* Before root becomes `user`: a private folder for that user's children. */
void eeg_lineage_make_user_folder(uid_t user);

/* Lets the next image find the folder even if no ancestor is traced. */
void eeg_lineage_leave_trail(char *const environment[]);
void eeg_lineage_remove_trail(void);

#endif
