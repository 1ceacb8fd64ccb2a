/* SPDX-License-Identifier: Apache-2.0 */
/* Which run a process belongs to, and its file in that run's folder. */
#ifndef EEG_PRELOAD_LINEAGE_H
#define EEG_PRELOAD_LINEAGE_H

#include "preload/file.h"

/*
 * Completes eeg_run, which may have been received, for a new program. Returns
 * whether that program starts a run.
 */
bool eeg_lineage_join(bool received);

/* Makes the folder if need be, and opens its budget or that of our user's part.
 */
struct eeg_shortage eeg_lineage_enter_folder(bool starts_run, bool is_forked);

/* After that. Completes the draft's identity. */
struct eeg_shortage eeg_lineage_create_file(struct eeg_process_header *draft);

/* Tells an ancestor's file, or else the user, that this process has none. */
void eeg_lineage_report_failure(struct eeg_shortage why, bool starts_run);

#endif
