/* SPDX-License-Identifier: Apache-2.0 */
/* Decoding a code object's table of lines, in or outside its process. */
#ifndef EEG_HOOKS_RUNTIMES_PYTHON_LINE_TABLE_H
#define EEG_HOOKS_RUNTIMES_PYTHON_LINE_TABLE_H

#include <stddef.h>
#include <stdint.h>

/* 0 if the instruction at that position has no line. */
uint32_t eeg_python_line_in(unsigned minor, const uint8_t *table, size_t size,
			    uint32_t first_line, int32_t position);

#endif
