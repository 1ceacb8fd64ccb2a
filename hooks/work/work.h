/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Recording a framework's work under its own name. Such a span has the script's
 * frames but no native ones, which would be dear and say little.
 */
#ifndef EEG_HOOKS_WORK_WORK_H
#define EEG_HOOKS_WORK_WORK_H

#include "preload/call.h"

/* Zero it. The span may be ended by any thread. */
struct eeg_work {
	struct eeg_call
		call; /* its writer is NULL unless it is being recorded */
	uint64_t step;
	uint32_t stack; /* the script's */
	uint32_t type;	/* these are the numbers of names, or 0 */
	uint32_t device;
	const char *shapes; /* or NULL */
};

/* The thread's writer, busy; or NULL if nothing of this family is to be
 * recorded. */
struct eeg_writer *eeg_work_writer(uint32_t family);

/* Puts the writer back. If ->stack is 0, it reads the script's. */
void eeg_work_begin(struct eeg_work *work, struct eeg_writer *writer,
		    unsigned id, const struct eeg_name *name, uint64_t subject);

/* Does nothing unless it has begun. */
void eeg_work_end(struct eeg_work *work);

/* For one that could not be kept track of. */
void eeg_work_lose(const char *what);

/* A number that ties tasks to what handed them out. */
uint64_t eeg_new_hand_off(void);

#endif
