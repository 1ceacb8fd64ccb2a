/* SPDX-License-Identifier: Apache-2.0 */
/* Finding the files that a command's TRACE arguments stand for. */
#ifndef EEG_TOOLS_TRACE_INPUT_INPUTS_H
#define EEG_TOOLS_TRACE_INPUT_INPUTS_H

#include "tools/trace/input/source.h"

enum eeg_file_kind {
	EEG_FILE_UNUSABLE,
	EEG_FILE_PROCESS,
	EEG_FILE_MERGED,
	EEG_FILE_KERNEL,
};

struct eeg_input {
	struct eeg_input_file file;
	bool named; /* by the user, rather than found in a folder */
};

typedef EEG_LIST(struct eeg_input) eeg_inputs;

/* Adds a file, or the process files of a folder. `trace` takes the error. */
bool eeg_find_inputs(struct eeg_trace *trace, const char *path,
		     eeg_inputs *inputs);

/* For an unusable one, sets the trace's error. */
enum eeg_file_kind eeg_classify(struct eeg_trace *trace,
				const struct eeg_input_file *file);

void eeg_inputs_free(eeg_inputs *inputs);

#endif
