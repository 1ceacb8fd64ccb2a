/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Of a sleeping thread, /proc gives only the stack pointer and the program
 * counter. A function that keeps a frame pointer is unwound by that register,
 * so where no callee has saved it, it is worked out from the function's code.
 */
#ifndef EEG_TOOLS_RECORD_FRAME_POINTER_H
#define EEG_TOOLS_RECORD_FRAME_POINTER_H

#include "tools/record/binaries.h"

/* `stack` starts at the function's stack pointer. Gives the distance from
 * there. */
bool eeg_find_frame_pointer(const eeg_code_map *map, uint64_t address,
			    struct eeg_cursor stack, uint64_t *distance);

#endif
