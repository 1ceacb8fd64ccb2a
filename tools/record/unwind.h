/* SPDX-License-Identifier: Apache-2.0 */
/* A sample's stack, from its registers and a copy of the top of its stack. */
#ifndef EEG_TOOLS_RECORD_UNWIND_H
#define EEG_TOOLS_RECORD_UNWIND_H

#include "tools/record/binaries.h"
#include "tools/record/view.h"

#ifdef __x86_64__
/* The general registers, as <asm/perf_regs.h> numbers them. */
#define EEG_SAMPLED_REGISTERS 0xff01ffULL
/* For each of those in turn, its DWARF number. */
#define EEG_DWARF_NUMBERS \
	0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15
#define EEG_DWARF_SP 7
#define EEG_DWARF_PC 16
#define EEG_REGISTER_COUNT 17
#else
/* No samples are taken here. */
#define EEG_SAMPLED_REGISTERS 0
#define EEG_DWARF_NUMBERS 0
#define EEG_DWARF_SP 0
#define EEG_DWARF_PC 0
#define EEG_REGISTER_COUNT 1
#endif

/* Defines the stack in the view, and returns its site. */
uint32_t eeg_unwind_sample(struct eeg_view *view, const eeg_code_map *map,
			   unsigned call, const uint64_t *registers,
			   struct eeg_cursor stack);

#endif
