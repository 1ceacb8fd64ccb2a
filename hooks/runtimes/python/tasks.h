/* SPDX-License-Identifier: Apache-2.0 */
/* asyncio's tasks, on any event loop. format/calls/task.def has the events. */
#ifndef EEG_HOOKS_RUNTIMES_PYTHON_TASKS_H
#define EEG_HOOKS_RUNTIMES_PYTHON_TASKS_H

/* Once the interpreter's functions have been found. */
void eeg_python_watch_tasks(void);

#endif
