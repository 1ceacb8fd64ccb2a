/* SPDX-License-Identifier: Apache-2.0 */
/* V8's compiled code and its bytecode, and the tables back to their source. */
#ifndef EEG_HOOKS_RUNTIMES_NODE_CODE_H
#define EEG_HOOKS_RUNTIMES_NODE_CODE_H

#include "preload/unwind.h"

struct eeg_v8_code {
	uintptr_t header; /* set even if the rest cannot be read */
	uintptr_t start;
	uintptr_t
		table; /* from its offsets to the source, or to the bytecode */
	/* At most one of these: it is a baseline's, or it is optimised. */
	uintptr_t bytecode;
	uintptr_t inlinings;
	uintptr_t literals;
	uintptr_t shared; /* of the latter's outermost function */
};

/* `some_map` is a SharedFunctionInfo's. False for a builtin's address. */
bool eeg_v8_find_code(struct eeg_pages *pages, uintptr_t address,
		      uintptr_t some_map, struct eeg_v8_code *code);

/* Positions in the source, or -1. */
int32_t eeg_v8_bytecode_position(struct eeg_pages *pages, uintptr_t bytecode,
				 int32_t offset);
int32_t eeg_v8_baseline_position(struct eeg_pages *pages,
				 const struct eeg_v8_code *code,
				 uintptr_t address);

/* With the functions that are inlined there. */
bool eeg_v8_add_optimised(struct eeg_unwinding *walk,
			  const struct eeg_v8_code *code);

#endif
