/* SPDX-License-Identifier: Apache-2.0 */
/* From the system call that a thread sleeps in to the call that it made. */
#ifndef EEG_TOOLS_RECORD_WAITS_H
#define EEG_TOOLS_RECORD_WAITS_H

#include "tools/record/inspect.h"
#include "tools/record/tasks.h"
#include "tools/record/unwind.h"

/* Fills in all of it but its site and times. False if no call stands for it. */
bool eeg_name_wait(struct eeg_seen_wait *wait,
		   const struct eeg_watched_thread *thread,
		   struct eeg_system_call call,
		   const struct eeg_unwound *stack);

/* The descriptor that it waits on, or -1; and the call. */
int eeg_awaited_descriptor(uint32_t tid, const struct eeg_system_call *call,
			   unsigned *id);

#endif
