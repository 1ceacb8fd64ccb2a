/* SPDX-License-Identifier: Apache-2.0 */
/* Starting the recorder, which the first hook to run in a process does. */
#ifndef EEG_PRELOAD_START_H
#define EEG_PRELOAD_START_H

#include "preload/attach_request.h"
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

/* Inside, with the phase set to starting. Returns an enum eeg_attach_result. */
long eeg_process_attach(const struct eeg_attach_request *request);

/* Calls in flight then leave no more trace than those that follow. */
void eeg_process_turn_off(void);

#endif
