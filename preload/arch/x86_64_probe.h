/* SPDX-License-Identifier: Apache-2.0 */
/* What the files that patch x86-64 code share. */
#ifndef EEG_PRELOAD_ARCH_X86_64_PROBE_H
#define EEG_PRELOAD_ARCH_X86_64_PROBE_H

#include <capstone/capstone.h>

#include "preload/elf_image.h"

#define EEG_JUMP_BYTES 5

void eeg_arch_probe_entry(void);

/* The room that XSAVE needs for the state that the routines save. */
extern uint64_t eeg_vector_state_bytes EEG_HIDDEN;

/* NULL if there is no valid one before `end`. It lasts until the next call. */
const cs_insn *eeg_decode_instruction(uintptr_t address, uintptr_t end);

/* Where a relative jump or call leads, or 0 if it is none. */
uintptr_t eeg_branch_target(const cs_insn *instruction);

/* Its memory operand, or NULL. */
const x86_op_mem *eeg_memory_operand(const cs_insn *instruction);

#endif
