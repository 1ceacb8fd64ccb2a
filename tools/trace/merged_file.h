/* SPDX-License-Identifier: Apache-2.0 */
/* Saving and loading a whole trace as a merged file. */
#ifndef EEG_TOOLS_TRACE_MERGED_FILE_H
#define EEG_TOOLS_TRACE_MERGED_FILE_H

#include "tools/trace/trace.h"

/* Writes in sequence, so `fd` may be a pipe. A failure leaves errno set. */
bool eeg_merged_save(struct eeg_trace *trace, int fd);

/* Loads into a freshly initialised trace, which takes over the descriptor. */
bool eeg_merged_load(struct eeg_trace *trace, int fd, const char *path);

#endif
