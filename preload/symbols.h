/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The names of functions, for files that may be gone or rebuilt by the time of
 * the report. An installed file is left to be read then. Of any other, the
 * symbol table is copied as it is loaded, and a name is recorded when a stack
 * first needs it.
 */
#ifndef EEG_PRELOAD_SYMBOLS_H
#define EEG_PRELOAD_SYMBOLS_H

#include "preload/writer.h"

struct eeg_kept_symbols;

/* Inside. NULL if it is installed, or has none, or too many. */
struct eeg_kept_symbols *eeg_keep_symbols(const char *path);

/* The writer is busy, and the module has been recorded. */
void eeg_record_symbol(struct eeg_writer *writer,
		       struct eeg_kept_symbols *symbols, uint32_t module,
		       uint64_t offset);

#endif
