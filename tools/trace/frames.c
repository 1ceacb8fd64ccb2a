/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/trace/frames.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

const char *eeg_leaf_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

bool eeg_frame_next(struct eeg_frame_walk *walk)
{
	const struct eeg_trace *trace = walk->trace;
	const struct eeg_stack *stack = &trace->stacks.rows[walk->stack];
	const struct eeg_place *place = &trace->places.rows[stack->place];
	const struct eeg_frame *frame =
		&trace->frames.rows[walk->frame ? walk->frame : place->frame];

	if (!walk->stack || walk->count++ == EEG_FRAMES_MAX)
		return false;
	walk->module =
		eeg_string(trace, trace->modules.rows[place->module].path);
	walk->function = eeg_string(trace, frame->function);
	walk->file = eeg_string(trace, frame->file);
	walk->line = frame->line;
	walk->named = *walk->function;
	if (!walk->named) {
		snprintf(walk->unnamed, sizeof(walk->unnamed),
			 "%.64s%s0x%" PRIx64, eeg_leaf_name(walk->module),
			 *walk->module ? "+" : "", place->offset);
		walk->function = walk->unnamed;
	}
	walk->frame = frame->inlined_into;
	if (!walk->frame)
		walk->stack = stack->caller;
	return true;
}

bool eeg_is_script_module(const char *module)
{
	return !strcmp(module, EEG_PYTHON_MODULE) ||
	       !strcmp(module, EEG_JAVA_MODULE) ||
	       !strcmp(module, EEG_JAVASCRIPT_MODULE);
}
