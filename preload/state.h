/* SPDX-License-Identifier: Apache-2.0 */
/* What every part of the recorder may look at: whether it runs, and as whom. */
#ifndef EEG_PRELOAD_STATE_H
#define EEG_PRELOAD_STATE_H

#include "preload/sys.h"

enum eeg_phase {
	EEG_PHASE_UNSTARTED,
	EEG_PHASE_STARTING,
	EEG_PHASE_WAITING, /* for the recording window, with no file yet */
	EEG_PHASE_RUNNING,
	EEG_PHASE_OFF,
};

/*
 * A page that the kernel zeroes in every child, however it was forked. That
 * sends the child's first hook to eeg_process_is_running().
 */
struct eeg_gate {
	/* Changes when threads must leave the fast path. Never 0 if running. */
	uint64_t epoch;
	uint64_t next_anchor_ticks;
	/* Tells this process's state from what it inherited. Likewise. */
	uint32_t generation;
	uint32_t phase;
	uint32_t pid;
	uint32_t threads_inside;
} __attribute__((aligned(EEG_PAGE)));

extern struct eeg_gate eeg_gate EEG_HIDDEN;

/*
 * The first page of our file is mapped over this. In a child that has no file,
 * it is still the parent's.
 */
extern struct eeg_process_header eeg_header EEG_HIDDEN;

/* That is, of this process or, just after a fork, of the one that forked. */
extern bool eeg_header_is_own EEG_HIDDEN;

/* As in the header, which others could write to. */
extern struct eeg_identity eeg_self EEG_HIDDEN;

/* The library's first constructor has run. */
extern bool eeg_process_is_constructed EEG_HIDDEN;

/* For a hook that cannot be taken out, and would else have work to do. */
static inline bool eeg_process_is_off(void)
{
	return __atomic_load_n(&eeg_gate.phase, __ATOMIC_RELAXED) ==
	       EEG_PHASE_OFF;
}

/* True in a vfork child, which runs in its parent's memory. A system call. */
bool eeg_process_is_borrowed(void);

/* Makes every thread look at the recorder's state on its next call. */
void eeg_process_new_epoch(void);

/* Ends the recording for good. Later calls are counted as lost. */
void eeg_process_stop(enum eeg_stop_reason reason, int error);
void eeg_note_stop(enum eeg_stop_reason reason, int error);

void eeg_process_remark(enum eeg_remark remark);
void eeg_process_lose_call(void);

/* The remarks so far, which a process that is waiting has no header for. */
extern uint32_t eeg_early_remarks EEG_HIDDEN;

#endif
