/* SPDX-License-Identifier: Apache-2.0 */
/*
 * HotSpot, from Java 11 to 25. Its memory is read, and none of its code is
 * called. So the program's own agents, JFR and debuggers meet nothing of ours.
 */
#ifndef EEG_HOOKS_RUNTIMES_JAVA_JAVA_H
#define EEG_HOOKS_RUNTIMES_JAVA_JAVA_H

#include "preload/call.h"
#include "preload/elf_image.h"
#include "preload/runtime.h"

extern const struct eeg_runtime eeg_java EEG_HIDDEN;

void eeg_java_examine(const struct eeg_elf_image *image, const char *path);

/* After dlclose(). */
void eeg_java_notice_unload(void);

EEG_INLINE bool eeg_runs_java(void)
{
	return EEG_ARCH_PATCHES && unlikely(eeg_compiler == &eeg_java);
}

/* As eeg_call_begin(), for a wait on a condition. If a thread is parking for a
 * lock, this first says which, and who holds it. */
bool eeg_java_begin_wait(struct eeg_call *call, struct eeg_writer *writer,
			 unsigned id, uint64_t subject, const uintptr_t *frame);

/* HotSpot gives the kernel 15 bytes of a name. This gives the calling thread's
 * whole one in `buffer`, or else `name`. */
const char *eeg_java_thread_name(const char *name, char *buffer, size_t size);

#endif
