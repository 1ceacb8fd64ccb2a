/* SPDX-License-Identifier: Apache-2.0 */
/*
 * mlockall() for the program's memory alone. The kernel would count the
 * recorder's address space against RLIMIT_MEMLOCK, and read all of it in.
 */
#ifndef EEG_PRELOAD_MEMORY_LOCK_H
#define EEG_PRELOAD_MEMORY_LOCK_H

#include "preload/sys.h"

/*
 * False if that could not be done. The caller then makes the real call, which
 * has the program's own reason to fail, and tells of its result.
 */
bool eeg_lock_program_memory(int flags);
void eeg_all_memory_was_locked(int flags);

#endif
