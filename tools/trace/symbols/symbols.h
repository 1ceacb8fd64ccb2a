/* SPDX-License-Identifier: Apache-2.0 */
/* Gives names and lines to the places in a trace's stacks. */
#ifndef EEG_TOOLS_TRACE_SYMBOLS_SYMBOLS_H
#define EEG_TOOLS_TRACE_SYMBOLS_SYMBOLS_H

#include <libelf.h>

#include "tools/trace/trace.h"

/* Places that have names keep them. `sysroot` may be NULL. */
void eeg_symbolise(struct eeg_trace *trace, const char *sysroot);

/* Only the places and the variables from these rows on. */
void eeg_symbolise_from(struct eeg_trace *trace, const char *sysroot,
			eeg_ref first_place, eeg_ref first_variable);

/* The rest is shared by the files that do that. */

struct eeg_binary {
	int fd; /* -1 if none was found */
	char *path;
	enum eeg_symbols verdict;
};

/* Finds the module's file or its debug file, never one of another build. */
struct eeg_binary eeg_locate_binary(const struct eeg_trace *trace,
				    const struct eeg_module *module,
				    const char *sysroot);

/* Names those of the places, which are in no module, that a process's
 * /tmp/perf-PID.map covers. */
void eeg_name_generated_code(struct eeg_trace *trace, const char *sysroot,
			     eeg_ref *places, size_t count);

/* By C++ or by Rust. */
bool eeg_is_mangled(const char *symbol);

/* A symbol as its author would write it. The caller frees it. */
char *eeg_readable_name(const char *symbol);

/* The same, for a name from Go's table. */
char *eeg_readable_go_name(const char *symbol);

#endif
