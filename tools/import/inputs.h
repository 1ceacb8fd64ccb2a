/* SPDX-License-Identifier: Apache-2.0 */
/* Finding the files that a command's TRACE arguments stand for. */
#ifndef EEG_TOOLS_IMPORT_INPUTS_H
#define EEG_TOOLS_IMPORT_INPUTS_H

#include <sys/types.h>

#include "tools/import/source.h"

enum eeg_file_kind {
	EEG_FILE_UNUSABLE,
	EEG_FILE_PROCESS,
	EEG_FILE_MERGED,
	EEG_FILE_KERNEL,
};

struct eeg_input {
	struct eeg_input_file file;
	bool named;	      /* by the user, rather than found in a folder */
	dev_t archive_device; /* these two are 0 unless it came out of one */
	ino_t archive_inode;
	int64_t tail_ns; /* not 0: of a process file, the last so long will do
			  */
};

typedef EEG_LIST(struct eeg_input) eeg_inputs;

/* Whether a folder's file of this name is taken for a part of the trace. */
bool eeg_is_trace_name(const char *name);

/* Adds a file, or the process files of a folder. `trace` takes the error. */
bool eeg_find_inputs(struct eeg_trace *trace, const char *path,
		     eeg_inputs *inputs);

/* One of the hidden files that the recorder keeps in a folder. */
bool eeg_is_housekeeping(const char *path);

/* For an unusable one, sets the trace's error. */
enum eeg_file_kind eeg_classify(struct eeg_trace *trace,
				const struct eeg_input_file *file);

void eeg_inputs_free(eeg_inputs *inputs);

#endif
