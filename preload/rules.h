/* SPDX-License-Identifier: Apache-2.0 */
/*
 * How to step from one frame to its caller. libunwind works a rule out once
 * for each code address; all threads then share it.
 */
#ifndef EEG_PRELOAD_RULES_H
#define EEG_PRELOAD_RULES_H

#include "preload/writer.h"

enum eeg_rule_base {
	EEG_BASE_NONE, /* for the frame pointer: it is lost */
	EEG_BASE_SP,
	EEG_BASE_FP,
	EEG_BASE_CFA,
	EEG_BASE_SAME, /* for the frame pointer: it is unchanged */
};

enum eeg_rule_flag {
	EEG_RULE_OUTERMOST = 1,
	EEG_RULE_CFA_INDIRECT = 2, /* the CFA is stored at that address */
	EEG_RULE_SIGNAL = 4,	   /* the next address is no return address */
	EEG_RULE_RECORDER = 8,	   /* our own code, left out of stacks */
	EEG_RULE_UNSETTLED = 16,   /* unknown for now: ask again */
	EEG_RULE_CFA_ABOVE =
		32, /* it is a word above what is stored, as in OpenSSL */
};

/* The CFA is the caller's stack pointer. cfa_base is NONE without a rule. */
struct eeg_rule {
	uint32_t module;
	uint32_t offset; /* of this address in the module */
	int32_t cfa_offset;
	int32_t return_offset;
	int32_t fp_offset;
	uint8_t cfa_base;
	uint8_t return_base;
	uint8_t fp_base;
	uint8_t flags;
};

/* From the constructor, inside. */
bool eeg_rules_load_unwinder(void);

void eeg_rule_for(struct eeg_writer *writer, uintptr_t address,
		  struct eeg_rule *rule);

#endif
