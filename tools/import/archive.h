/* SPDX-License-Identifier: Apache-2.0 */
/* Traces in a tar, zip, 7z or cpio archive, and compressed single files. */
#ifndef EEG_TOOLS_IMPORT_ARCHIVE_H
#define EEG_TOOLS_IMPORT_ARCHIVE_H

#include "tools/import/inputs.h"

/* By its content, whatever its name. */
bool eeg_is_archive(const char *path);

/* The same, but if so it sets the error: `command` needs the folder itself. */
bool eeg_refuses_archive(struct eeg_trace *trace, const char *path,
			 const char *command);

/*
 * As eeg_find_inputs(), but an archive stands for the trace files in it. These
 * are copied to scratch files; a member's own name is only ever shown.
 */
bool eeg_unpack_inputs(struct eeg_trace *trace, const char *path,
		       eeg_inputs *inputs);

#endif
