/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Where CPython keeps what we read, in bytes. tests/python/layout.c holds each
 * row against that version's own headers.
 */
#ifndef EEG_HOOKS_RUNTIMES_PYTHON_LAYOUTS_H
#define EEG_HOOKS_RUNTIMES_PYTHON_LAYOUTS_H

#include <stdint.h>

/* For a field that a version lacks. */
#define EEG_PYTHON_NONE 255

struct eeg_python_layout {
	uint8_t minor;
	/* PyThreadState. The frame is that far into the C frame, if there is
	 * one. */
	uint8_t thread_id, c_frame, frame;
	/* A frame. Its position is an index before 3.11, and then a pointer. */
	uint8_t previous, code, position, owner;
	/* PyCodeObject. */
	uint8_t file, name, first_line, line_table, instructions;
	/* Where a string's characters begin. */
	uint8_t ascii, wide;
};

static const struct eeg_python_layout eeg_python_layouts[] = {
	{ 10, 176, EEG_PYTHON_NONE, 24, 24, 32, 96, EEG_PYTHON_NONE, 104, 112,
	  40, 120, EEG_PYTHON_NONE, 48, 72 },
	{ 11, 152, 56, 8, 48, 32, 56, EEG_PYTHON_NONE, 112, 120, 72, 136, 184,
	  48, 72 },
	{ 12, 136, 56, 0, 8, 0, 56, 70, 112, 120, 68, 136, 192, 40, 56 },
	{ 13, 152, EEG_PYTHON_NONE, 72, 8, 0, 56, 70, 112, 120, 68, 136, 200,
	  40, 56 },
};

/* The same in all of them. */
enum {
	EEG_PYTHON_TYPE = 8,
	EEG_PYTHON_SIZE = 16,
	EEG_PYTHON_TYPE_NAME = 24,
	EEG_PYTHON_TYPE_SIZE = 32,
	EEG_PYTHON_STRING_STATE = 32,
	EEG_PYTHON_BYTES = 32,
	/* A frame that only marks a call from C. */
	EEG_PYTHON_OWNED_BY_C = 3,
	/* In 3.11, from a C frame to the one before it. */
	EEG_PYTHON_OUTER_C_FRAME = 16,
	/* How far before the lock's condition its last holder is. */
	EEG_PYTHON_GIL_HOLDER = 24,
};

#endif
