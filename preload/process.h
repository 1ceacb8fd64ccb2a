/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The recorder's part in a process's constructors, forks, execs and exit.
 * Nothing is ever torn down, because hooks also run after destructors.
 */
#ifndef EEG_PRELOAD_PROCESS_H
#define EEG_PRELOAD_PROCESS_H

#include "preload/start.h"

/* Records the end, and cuts the file to its data. */
void eeg_process_exit(void);

/* Before an exec, and after one that failed. */
void eeg_process_exec_begin(const char *path);
void eeg_process_exec_failed(void);

/* A child has been waited for. */
void eeg_process_reaped(int64_t pid);

/*
 * In the parent, on either side of a fork. What a child inherits depends on
 * that moment, and not on when it first runs.
 */
void eeg_process_fork_begin(void);
void eeg_process_fork_end(void);

/*
 * First thing in a child. Otherwise, if a signal handler made it, it would go
 * back to a record that it shares with its parent.
 */
void eeg_process_forked(void);

#endif
