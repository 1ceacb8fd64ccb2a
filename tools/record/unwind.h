/* SPDX-License-Identifier: Apache-2.0 */
/* A thread's stack, from its registers and a copy of the top of that stack. */
#ifndef EEG_TOOLS_RECORD_UNWIND_H
#define EEG_TOOLS_RECORD_UNWIND_H

#include "tools/record/binaries.h"
#include "tools/record/inspect.h"
#include "tools/record/view.h"

#ifdef __x86_64__
/* The general registers, as <asm/perf_regs.h> numbers them. */
#define EEG_SAMPLED_REGISTERS 0xff01ffULL
/* For each of those in turn, its DWARF number. */
#define EEG_DWARF_NUMBERS \
	0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15
#define EEG_DWARF_FP 6
#define EEG_DWARF_SP 7
#define EEG_DWARF_PC 16
#define EEG_REGISTER_COUNT 17
#else
/* No samples are taken here. */
#define EEG_SAMPLED_REGISTERS 0
#define EEG_DWARF_NUMBERS 0
#define EEG_DWARF_FP 0
#define EEG_DWARF_SP 0
#define EEG_DWARF_PC 0
#define EEG_REGISTER_COUNT 1
#endif

struct eeg_unwound {
	struct {
		uint64_t address;
		struct eeg_code *code; /* NULL if it was generated */
		bool was_interrupted;
	} frames[EEG_STACK_MAX];
	size_t depth;
	bool is_whole;
	bool is_in_hook;
};

/* Of a thread that is stopped. Its registers are in the order of a sample's. */
void eeg_unwind_stopped(struct eeg_unwound *stack, const eeg_code_map *map,
			uint32_t tid, const uint64_t *registers);
void eeg_unwind_sleeper(struct eeg_unwound *stack, const eeg_code_map *map,
			uint32_t tid, const struct eeg_system_call *call);

/* Whether it ends in frames of libc's, one of which has this in its name. */
bool eeg_is_in_libc(const struct eeg_unwound *stack, const char *part);

/* The same from that frame outwards. */
bool eeg_was_in_libc(const struct eeg_unwound *stack, size_t from,
		     const char *part);

/*
 * As a hook would have it: from the caller of libc on, and with the script's
 * frames in the place of the interpreter's.
 */
uint32_t eeg_site_of_call(struct eeg_view *view, unsigned call,
			  const struct eeg_unwound *stack,
			  const struct eeg_mapped_binary *interpreter,
			  const struct eeg_view_frame *script,
			  size_t script_depth);

/* Defines the stack in the view, and returns its site. */
uint32_t eeg_unwind_sample(struct eeg_view *view, const eeg_code_map *map,
			   unsigned call, const uint64_t *registers,
			   struct eeg_cursor bytes);

#endif
