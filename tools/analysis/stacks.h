/* SPDX-License-Identifier: Apache-2.0 */
/* Comparing stacks, and finding the frame that names one. */
#ifndef EEG_TOOLS_ANALYSIS_STACKS_H
#define EEG_TOOLS_ANALYSIS_STACKS_H

#include "tools/trace/frames.h"

/* The same for stacks of the same functions, in any trace and at any lines. */
uint64_t eeg_stack_signature(const struct eeg_trace *trace, eeg_ref stack);

/* Without the system libraries' calls to each other at its inner end. */
eeg_ref eeg_trim_stack(const struct eeg_trace *trace, eeg_ref stack);

bool eeg_is_system_module(const char *path);

/* Of the program or a script, and no library or package. */
bool eeg_is_own_frame(const struct eeg_frame_walk *frame);

/* Leaves the walk at its innermost frame that is the program's own, or nearest
 * to that. False if it has none. */
bool eeg_find_own_frame(struct eeg_frame_walk *own,
			const struct eeg_trace *trace, eeg_ref stack);

/* Leaves the walk at the innermost frame of a script, if that is an installed
 * package's. */
bool eeg_find_package_frame(struct eeg_frame_walk *walk,
			    const struct eeg_trace *trace, eeg_ref stack);

/* Whether that frame is indeed the user's, and has a line. */
bool eeg_has_own_source(const struct eeg_trace *trace, eeg_ref stack);

/* The same for stacks with the same such function, or line; 0 if there is none.
 */
uint64_t eeg_own_frame_key(const struct eeg_trace *trace, eeg_ref stack,
			   bool with_line);

/* The stack from the user's frame that this line of theirs, by its key, led to;
 * 0 if it has no such line, or that is its innermost. */
eeg_ref eeg_own_callee(const struct eeg_trace *trace, eeg_ref stack,
		       uint64_t line);

/* The stack from its innermost frame that is the user's, and has a line; or 0.
 */
eeg_ref eeg_own_part(const struct eeg_trace *trace, eeg_ref stack);

#endif
