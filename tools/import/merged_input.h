/* SPDX-License-Identifier: Apache-2.0 */
#ifndef EEG_TOOLS_IMPORT_MERGED_INPUT_H
#define EEG_TOOLS_IMPORT_MERGED_INPUT_H

#include "tools/import/source.h"

/*
 * Adds what a merged file recorded, leaving what it derived to be derived
 * again. Takes over the file, even on failure.
 */
bool eeg_add_merged_file(struct eeg_trace *trace, struct eeg_input_file file,
			 eeg_sources *sources);

#endif
