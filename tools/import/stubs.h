/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A stub is what a process leaves when it loses its file: a header that gives
 * the cause. It stands for the process, unless the rest of the file, or a copy,
 * is among the inputs too. So stubs are read last.
 */
#ifndef EEG_TOOLS_IMPORT_STUBS_H
#define EEG_TOOLS_IMPORT_STUBS_H

#include "format/process_file.h"
#include "tools/import/source.h"

bool eeg_is_stub(const struct eeg_input_file *file);

/* True if its process is known already, and has been given the cause. */
bool eeg_join_stub(struct eeg_trace *trace, struct eeg_input_file *file);

#endif
