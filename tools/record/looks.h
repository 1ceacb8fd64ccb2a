/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Looking at the threads of a process that has no library, to learn what
 * no hook has seen: the call that each sleeps in, with its stack, and Python's
 * frames. No thread is stopped. perf then gives the wait's two ends:
 *
 *   looks        |      |      |      |
 *   perf     out----------------in  out-in
 *   calls     |== pthread_join ==|
 */
#ifndef EEG_TOOLS_RECORD_LOOKS_H
#define EEG_TOOLS_RECORD_LOOKS_H

#include "tools/record/tasks.h"

/* False if it is not allowed. */
bool eeg_look_at(struct eeg_tasks *tasks, struct eeg_watched_process *process);

/* Of a command's processes: one that is static, or was not given the library.
 */
bool eeg_runs_without_library(const struct eeg_watched_process *process);

#endif
