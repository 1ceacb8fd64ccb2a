/* SPDX-License-Identifier: Apache-2.0 */
/*
 * CPython's frames, read from outside. A running thread changes them meanwhile,
 * so a stack counts only if all of it holds together.
 */
#ifndef EEG_TOOLS_RECORD_PYTHON_H
#define EEG_TOOLS_RECORD_PYTHON_H

#include "hooks/runtimes/python/layouts.h"
#include "tools/record/binaries.h"
#include "tools/record/view.h"

/* Zeroed has yet to be examined. */
struct eeg_interpreter {
	const struct eeg_python_layout *layout; /* NULL if there is none */
	const struct eeg_mapped_binary *binary;
	uint64_t state_start; /* of _PyRuntime, which holds the GIL */
	uint64_t state_size;
	uint64_t code_type;
	size_t codes_examined;
};

void eeg_find_interpreter(struct eeg_interpreter *python, uint32_t pid,
			  const eeg_code_map *map);

struct eeg_python_thread {
	uint32_t tid;
	uint64_t handle;
	uint64_t state; /* as last found, or 0 */
};

/* Defines them in the view, innermost first. Returns how many. */
size_t eeg_read_python_stack(struct eeg_interpreter *python,
			     struct eeg_python_thread *thread,
			     struct eeg_view *view,
			     struct eeg_view_frame *frames, size_t room);

#endif
