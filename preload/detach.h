/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Letting go of a process that eeg-record attached to. The first hook to find
 * the recording over does it. The library stays loaded, since threads may be
 * blocked in its hooks, and keeps its memory for the next time.
 */
#ifndef EEG_PRELOAD_DETACH_H
#define EEG_PRELOAD_DETACH_H

#include "preload/sys.h"

/* Once the hooks are in. */
void eeg_detach_prepare(uintptr_t loader_lock);

void eeg_detach_if_over(void);

/* Whether no thread can be left in the middle of the last recording. */
bool eeg_detach_is_complete(void);

#endif
