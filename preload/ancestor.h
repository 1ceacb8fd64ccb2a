/* SPDX-License-Identifier: Apache-2.0 */
/* Finding the process file that a near ancestor has mapped. */
#ifndef EEG_PRELOAD_ANCESTOR_H
#define EEG_PRELOAD_ANCESTOR_H

#include <limits.h>

#include "format/process_file.h"
#include "preload/sys.h"

bool eeg_find_ancestor(uint32_t parent_pid, char path[PATH_MAX]);

/* False unless this is a process file that we may read. */
bool eeg_read_header(const char *path, struct eeg_process_header *header);

#endif
