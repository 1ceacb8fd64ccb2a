/* SPDX-License-Identifier: Apache-2.0 */
/* CPython: its frames, and its global lock. */
#ifndef EEG_HOOKS_RUNTIMES_PYTHON_PYTHON_H
#define EEG_HOOKS_RUNTIMES_PYTHON_PYTHON_H

#include "preload/elf_image.h"
#include "preload/writer.h"

/* `path` is "" for the program itself. */
void eeg_python_examine(const struct eeg_elf_image *image, const char *path);

/* From pthread_create(), which `caller` called. */
void eeg_python_watch_locks(uintptr_t caller);

/* After dlclose(). */
void eeg_python_notice_unload(void);

/* The interpreter's state, whose only conditions are the lock's two. */
extern struct eeg_python_runtime {
	uintptr_t start;
	size_t size;
	uintptr_t gil; /* the condition of those that want it, once one has */
} eeg_python_runtime EEG_HIDDEN;

EEG_INLINE bool eeg_is_gil_condition(uintptr_t condition)
{
	return unlikely(condition - eeg_python_runtime.start <
			eeg_python_runtime.size);
}

/* Before a timed wait on that condition: says which thread has the lock. */
void eeg_note_gil_holder(struct eeg_writer *writer, uintptr_t condition);

/* Where a thread lets go of the lock, or takes it: whether its line is news. */
bool eeg_python_has_been_quiet(const struct eeg_writer *writer);

/* Equal for as long as the thread's innermost frame stands where it does. */
uint64_t eeg_python_position(void);

#endif
