/* SPDX-License-Identifier: Apache-2.0 */
/* asyncio's tasks, on any event loop. format/calls/task.def has the events. */
#ifndef EEG_HOOKS_RUNTIMES_PYTHON_TASKS_H
#define EEG_HOOKS_RUNTIMES_PYTHON_TASKS_H

#include "preload/elf_image.h"

/* Of an interpreter whose layout is known. */
void eeg_python_watch_tasks(const struct eeg_elf_image *image);

#endif
