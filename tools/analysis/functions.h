/* SPDX-License-Identifier: Apache-2.0 */
/* The time of a critical path, by function. */
#ifndef EEG_TOOLS_ANALYSIS_FUNCTIONS_H
#define EEG_TOOLS_ANALYSIS_FUNCTIONS_H

#include "tools/analysis/path.h"
#include "tools/trace/frames.h"

/* Its texts are the trace's. All of a module's code that has no name is one
 * function, whose name is empty. */
struct eeg_function {
	const char *name;
	const char *module;
	const char *module_name;
	const char *file;
	uint64_t line;	      /* in its worst cause */
	int64_t inclusive_ns; /* on the stack, however often */
	int64_t running_ns;   /* a part of that */
	int64_t exclusive_ns; /* as the innermost frame */
	int64_t own_ns;	      /* as the innermost of the program's own */
};

/* The exclusive times and the last two add up to the path. So do the own. */
struct eeg_functions {
	EEG_LIST(struct eeg_function) all; /* by own time, then inclusive */
	int64_t unseen_ns; /* between calls, where no sample fell */
	int64_t stackless_ns;
};

struct eeg_functions eeg_find_functions(const struct eeg_trace *trace,
					const struct eeg_path *path);

/* The same for each frame of one such function. */
uint64_t eeg_function_key(const struct eeg_frame_walk *frame);

/* Whether it has only the frames with which libc starts a process or thread. */
bool eeg_is_start_up(const struct eeg_trace *trace, eeg_ref stack);

#endif
