/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Hooks for a library that was loaded too late to be bound to. Each word in
 * which the loader has put one of glibc's functions, or will, gets the hook
 * instead. A function that the program or another library interposes on is left
 * alone. Callers are inside, and hold the loader's lock.
 */
#ifndef EEG_PRELOAD_IMPORTS_H
#define EEG_PRELOAD_IMPORTS_H

#include "preload/elf_image.h"

/* Calls dlsym(). */
void eeg_imports_prepare(void);

void eeg_imports_hook(const struct eeg_elf_image *user);
void eeg_imports_hook_all(void);

/* But for the few that hide the recorder's signals, which threads still have.
 */
void eeg_imports_unhook_all(void);

#endif
