/* SPDX-License-Identifier: Apache-2.0 */
/* Walking a stack's frames, innermost first, inlined ones included. */
#ifndef EEG_TOOLS_TRACE_FRAMES_H
#define EEG_TOOLS_TRACE_FRAMES_H

#include "tools/trace/trace.h"

/* A file from elsewhere could chain rows without end. */
#define EEG_FRAMES_MAX 4096

/* The modules of scripts' frames. */
#define EEG_PYTHON_MODULE "[python]"
#define EEG_JAVA_MODULE "[java]"
#define EEG_JAVASCRIPT_MODULE "[javascript]"

/* Set ->trace and ->stack, and zero the rest. */
struct eeg_frame_walk {
	const struct eeg_trace *trace;
	eeg_ref stack;
	eeg_ref frame;
	unsigned count;

	/* Valid until the next step. An unknown function is "module+0x1f". */
	const char *function;
	const char *module;
	const char *module_name; /* for people */
	const char *file;
	uint64_t line;
	bool named;
	char unnamed[96];
};

bool eeg_frame_next(struct eeg_frame_walk *walk);

bool eeg_is_script_module(const char *module);

bool eeg_is_go_frame(const struct eeg_frame_walk *frame);

/* "native", "python", "java", "javascript" or "go". */
const char *eeg_frame_kind(const struct eeg_frame_walk *frame);

/* The part of a path after its last slash. */
const char *eeg_leaf_name(const char *path);

#endif
