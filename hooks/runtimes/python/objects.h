/* SPDX-License-Identifier: Apache-2.0 */
/* Reading CPython's objects: what the walks of its frames share. */
#ifndef EEG_HOOKS_RUNTIMES_PYTHON_OBJECTS_H
#define EEG_HOOKS_RUNTIMES_PYTHON_OBJECTS_H

#include "hooks/runtimes/python/layouts.h"
#include "preload/runtime.h"
#include "preload/table.h"

#define PAGE_BITS 12
#define SHIFTED(field) (EEG_PYTHON_##field + eeg_python.layout.shift)

extern struct eeg_python {
	struct eeg_runtime interpreter;
	struct eeg_python_layout layout;
	uintptr_t (*own_state)(void);
	int (*is_finalizing)(void);
	/* Not 0 once the layout is confirmed. */
	uintptr_t code_type, string_type, bytes_type;
	bool has_api; /* see methods.h */
	uintptr_t pages[1 << PAGE_BITS];
} eeg_python EEG_HIDDEN;

EEG_INLINE uintptr_t word_at(uintptr_t address)
{
	return *(const uintptr_t *)address;
}

EEG_INLINE unsigned state_of(uintptr_t string)
{
	return *(const uint32_t *)(string + SHIFTED(STRING_STATE)) >>
	       eeg_python.layout.width_bit;
}

EEG_INLINE uintptr_t code_of(uintptr_t frame)
{
	return word_at(frame + eeg_python.layout.code) &
	       ~(uintptr_t)EEG_PYTHON_REFERENCE_FLAGS;
}

/* A free-threaded build's objects do not start with their count. */
EEG_INLINE bool is_being_freed(uintptr_t object)
{
	return !word_at(object) && !eeg_python.layout.shift;
}

/* A string's length and its last characters, without reading all of it. Its
 * code vouches for it. */
EEG_INLINE uint64_t trait_of(uintptr_t string)
{
	uint64_t length = word_at(string + SHIFTED(SIZE)), tail = 0;

	if (state_of(string) & EEG_PYTHON_STRING_IS_COMPACT)
		__builtin_memcpy(&tail,
				 (const void *)(string +
						eeg_python.layout.ascii +
						length - sizeof(tail)),
				 sizeof(tail));
	return (length < sizeof(tail) ?
			tail >> 8 * (sizeof(tail) - 1 - length) >> 8 :
			tail) +
	       length;
}

/* Likewise a table of lines, by its size and its first bytes. */
EEG_INLINE uint64_t lines_of(uintptr_t table)
{
	uint64_t size = word_at(table + SHIFTED(SIZE)),
		 head = word_at(table + SHIFTED(BYTES));

	return table + size +
	       eeg_scramble(size < sizeof(head) ?
				    head << 8 * (sizeof(head) - 1 - size) << 8 :
				    head);
}

/* Code is freed, as a module's is once it has run, and its address is reused.
 */
EEG_INLINE uint64_t identity_of(uintptr_t code)
{
	const struct eeg_python_layout *layout = &eeg_python.layout;
	uintptr_t file = word_at(code + layout->file),
		  name = word_at(code + layout->name);

	return eeg_scramble(code +
			    ((uint64_t) * (const uint32_t *)(code +
							     layout->first_line)
			     << 44)) +
	       (file + trait_of(file)) * 0xd43a07be91c86f35ULL +
	       (name + trait_of(name)) * 0xa24baed4963ee407ULL +
	       lines_of(word_at(code + layout->line_table)) *
		       0x9fb21c651e98df25ULL;
}

/* Where the frame's copy of its code's instructions begins, or 0. */
uintptr_t eeg_python_copy_of(uintptr_t frame, uintptr_t code);

/* In bytes from the start of the code; negative before its first instruction.
 */
EEG_INLINE int32_t position_in(uintptr_t frame, uintptr_t code)
{
	const struct eeg_python_layout *layout = &eeg_python.layout;

	if (layout->instructions == EEG_PYTHON_NONE)
		return *(const int32_t *)(frame + layout->position) *
		       EEG_PYTHON_INSTRUCTION_BYTES;
	if (unlikely(layout->copy != EEG_PYTHON_NONE) && code &&
	    *(const int32_t *)(frame + layout->copy))
		return (int32_t)(word_at(frame + layout->position) -
				 eeg_python_copy_of(frame, code));
	return (int32_t)(word_at(frame + layout->position) - code -
			 layout->instructions);
}

/* The calling thread's, or 0. */
uintptr_t eeg_python_innermost_frame(void);

/* Whether this is code, and laid out as expected. Do so before reading any. */
bool eeg_python_confirm(uintptr_t code);

/* The same by the thread's innermost frame, which may be half built. A process
 * that was attached to may never make a call. */
bool eeg_python_confirm_interrupted(void);

/* See struct eeg_runtime. A frame with no code stands for the collector. */
unsigned eeg_python_walk_interrupted(struct eeg_script_frame *frames,
				     uintptr_t *hosts, unsigned room);

#endif
