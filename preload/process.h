/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The recorder's life in a process: start, fork, exec, stop and exit.
 * Nothing is ever torn down, because hooks also run after destructors.
 */
#ifndef EEG_PRELOAD_PROCESS_H
#define EEG_PRELOAD_PROCESS_H

#include "format/process_file.h"
#include "preload/sys.h"

enum eeg_phase {
	EEG_PHASE_UNSTARTED,
	EEG_PHASE_STARTING,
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
 * The first page of our file is mapped over this. In a child that could not
 * make a file, it is still the parent's.
 */
extern struct eeg_process_header eeg_header EEG_HIDDEN;

/* Starts the recorder if need be. False if there is no file to write to. */
bool eeg_process_is_running(void);

/* True in a vfork child, which runs in its parent's memory. A system call. */
bool eeg_process_is_borrowed(void);

/* Makes every thread look at the recorder's state on its next call. */
void eeg_process_new_epoch(void);

/* Ends the recording for good. Later calls are counted as lost. */
void eeg_process_stop(enum eeg_stop_reason reason, int error);

void eeg_process_remark(enum eeg_remark remark);
void eeg_process_lose_call(void);

/* Before an exec, and after one that failed. */
void eeg_process_exec_begin(const char *path, char *const environment[]);
void eeg_process_exec_failed(void);

/*
 * First thing in a child. Otherwise, if a signal handler made it, it would go
 * back to a record that it shares with its parent.
 */
void eeg_process_forked(void);

#endif
