/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Where CPython keeps what we read, in bytes. tests/frameworks/layout.c holds
 * each row against that version's own headers.
 */
#ifndef EEG_HOOKS_RUNTIMES_PYTHON_LAYOUTS_H
#define EEG_HOOKS_RUNTIMES_PYTHON_LAYOUTS_H

#include <stdint.h>

/* For a field that a version lacks. */
#define EEG_PYTHON_NONE 255

struct eeg_python_layout {
	uint8_t minor;
	/* What a free-threaded build adds to the start of each object. The rest
	 * has that in it. */
	uint8_t shift;
	/* PyThreadState. The frame is that far into the C frame, if there is
	 * one. */
	uint8_t thread_id, c_frame, frame;
	/* A frame. Its position is an index before 3.11, and then a pointer. */
	uint8_t previous, code, position, owner;
	/* PyCodeObject. */
	uint8_t file, name, first_line, line_table, instructions, flags;
	/* Where a string's characters begin, and the bit at which its width is.
	 */
	uint8_t ascii, wide, width_bit;
	/* A coroutine's frame, which before 3.11 is a pointer; and a frame's
	 * first argument. */
	uint8_t coroutine_frame;
	uint16_t argument;
	/* From 3.13: in the offsets that Python keeps for debuggers, those of
	 * the collector and of its being at work. */
	uint16_t collector, collecting;
	/* Free-threaded: whether a thread is attached; and from 3.14 the copies
	 * of a code's instructions, and which of them a frame runs. */
	uint8_t attached, copies, copy;
};

/* clang-format off */
#define NO EEG_PYTHON_NONE
static const struct eeg_python_layout eeg_python_layouts[] = {
	{ 10,  0, 176, NO, 24, 24, 32, 96, NO, 104, 112, 40, 120,  NO, 36, 48, 72, 2, 16, 352,  0,   0, NO,  NO, NO },
	{ 11,  0, 152, 56,  8, 48, 32, 56, NO, 112, 120, 72, 136, 184, 48, 48, 72, 2, 80,  72,  0,   0, NO,  NO, NO },
	{ 12,  0, 136, 56,  0,  8,  0, 56, 70, 112, 120, 68, 136, 192, 48, 40, 56, 2, 72,  72,  0,   0, NO,  NO, NO },
	{ 13,  0, 152, NO, 72,  8,  0, 56, 70, 112, 120, 68, 136, 200, 48, 40, 56, 2, 72,  72, 80, 576, NO,  NO, NO },
	{ 13, 16, 152, NO, 72,  8,  0, 56, 70, 128, 136, 84, 152, 216, 64, 56, 72, 2, 88,  72, 80, 576, 40,  NO, NO },
	{ 14,  0, 152, NO, 72,  8,  0, 56, 74, 112, 120, 68, 136, 208, 48, 40, 56, 2, 72,  80, 88, 656, NO,  NO, NO },
	{ 14, 16, 152, NO, 72,  8,  0, 56, 78, 128, 136, 84, 152, 232, 64, 56, 72, 8, 88,  80, 88, 656, 44, 224, 72 },
	{ 15,  0, 176, NO, 72,  8,  0, 56, 74, 112, 120, 68, 136, 208, 48, 40, 56, 2, 72,  80, 88, 760, NO,  NO, NO },
};
#undef NO
/* clang-format on */

/* The same in all of them, but for the shift. */
enum {
	EEG_PYTHON_TYPE = 8,
	EEG_PYTHON_SIZE = 16,
	EEG_PYTHON_FLOAT = 16,
	EEG_PYTHON_TYPE_NAME = 24,
	EEG_PYTHON_TYPE_SIZE = 32,
	EEG_PYTHON_TYPE_ASYNC = 80,
	EEG_PYTHON_TYPE_METHODS = 232,
	EEG_PYTHON_TYPE_GETTERS = 248,
	EEG_PYTHON_TYPE_INIT = 296,
	EEG_PYTHON_FUNCTION_METHOD = 16,
	EEG_PYTHON_STRING_STATE = 32,
	EEG_PYTHON_BYTES = 32,
};

/* And these have no shift. */
enum {
	EEG_PYTHON_INTERPRETER = 16, /* of a thread */
	EEG_PYTHON_ASYNC_SEND = 24,
	EEG_PYTHON_INSTRUCTION_BYTES = 2,
	/* A string's state has three bits of width, and these. */
	EEG_PYTHON_STRING_WIDTH = 7,
	EEG_PYTHON_STRING_IS_COMPACT = 8,
	EEG_PYTHON_STRING_IS_ASCII = 16,
	/* From this owner up, a frame only marks a call from C. */
	EEG_PYTHON_OWNED_BY_C = 3,
	/* From 3.14 a frame's references have flags in these bits. */
	EEG_PYTHON_REFERENCE_FLAGS = 3,
	/* Of a generator's or a coroutine's code. */
	EEG_PYTHON_SUSPENDS = 0x20 | 0x80 | 0x200,
	/* In 3.11, from a C frame to the one before it. */
	EEG_PYTHON_OUTER_C_FRAME = 16,
	/* How far before the lock's condition its last holder is. */
	EEG_PYTHON_GIL_HOLDER = 24,
	/* Before 3.13 the collector has a pointer to its generations just after
	 * them, and so much later says whether it is at work. */
	EEG_PYTHON_GENERATIONS_SIZE = 72,
	EEG_PYTHON_COLLECTING = 104,
};

#endif
