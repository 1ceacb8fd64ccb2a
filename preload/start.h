/* SPDX-License-Identifier: Apache-2.0 */
/* Starting the recorder, which the first hook to run in a process does. */
#ifndef EEG_PRELOAD_START_H
#define EEG_PRELOAD_START_H

#include "preload/state.h"

/* False in one of EEG's own tools, in a second copy, and so on. */
extern bool eeg_process_is_wanted EEG_HIDDEN;
extern bool eeg_process_is_forked EEG_HIDDEN;

/* Starts the recorder if need be. False if there is no file to write to. */
bool eeg_process_is_running(void);

/* Likewise, but also true while it waits for the recording window. */
bool eeg_process_is_traced(void);

/* Makes the file now if it is waiting, since later it could not. */
void eeg_process_stop_waiting(void);

#endif
