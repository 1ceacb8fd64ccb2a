/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The recorder's life in a process: start, fork, exec and exit.
 * Nothing is ever torn down, because hooks also run after destructors.
 */
#ifndef EEG_PRELOAD_PROCESS_H
#define EEG_PRELOAD_PROCESS_H

#include "preload/state.h"

/* Starts the recorder if need be. False if there is no file to write to. */
bool eeg_process_is_running(void);

/* Likewise, but also true while it waits for the recording window. */
bool eeg_process_is_traced(void);

/* Makes the file now if it is waiting, since later it could not. */
void eeg_process_stop_waiting(void);

/* Records the end, and cuts the file to its data. */
void eeg_process_exit(void);

/* Before an exec, and after one that failed. */
void eeg_process_exec_begin(const char *path);
void eeg_process_exec_failed(void);

/* A child has been waited for. */
void eeg_process_reaped(int64_t pid);

/*
 * First thing in a child. Otherwise, if a signal handler made it, it would go
 * back to a record that it shares with its parent.
 */
void eeg_process_forked(void);

#endif
