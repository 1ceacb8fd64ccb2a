/* SPDX-License-Identifier: Apache-2.0 */
/* From V8's SharedFunctionInfo and a place in its source, to a name and a line.
 */
#ifndef EEG_HOOKS_RUNTIMES_NODE_FUNCTIONS_H
#define EEG_HOOKS_RUNTIMES_NODE_FUNCTIONS_H

#include "hooks/runtimes/cache.h"

/* A position that is not in the function, as -1, stands for its start. False if
 * that is no function. */
bool eeg_node_add_function(struct eeg_unwinding *walk, uintptr_t shared,
			   int32_t position);

/* See struct eeg_runtime. */
void eeg_node_describe(const struct eeg_script_frame *frame, char *text,
		       struct eeg_script_line *line);

#endif
