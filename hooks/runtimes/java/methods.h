/* SPDX-License-Identifier: Apache-2.0 */
/* From HotSpot's Method and an index in its bytecode, to a name and a line. */
#ifndef EEG_HOOKS_RUNTIMES_JAVA_METHODS_H
#define EEG_HOOKS_RUNTIMES_JAVA_METHODS_H

#include "hooks/runtimes/cache.h"

/* False if that is no Method. One that the VM made up adds no frame. */
bool eeg_java_add_method(struct eeg_unwinding *walk, uintptr_t method,
			 uint32_t index);

/* See struct eeg_runtime. */
void eeg_java_describe(const struct eeg_script_frame *frame, char *text,
		       struct eeg_script_line *line);

#endif
