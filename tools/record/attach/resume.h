/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Stopping a thread so that its system call goes on as if it had not been.
 *
 * The kernel restarts most calls by itself. But it fails some with EINTR, which
 * must then be restarted with the time that they have left; and it ends a
 * transfer that has moved anything, whose rest must then be moved.
 */
#ifndef EEG_TOOLS_RECORD_ATTACH_RESUME_H
#define EEG_TOOLS_RECORD_ATTACH_RESUME_H

#include <sys/user.h>
#include <time.h>

#include "tools/record/attach/stub.h"
#include "tools/record/inspect.h"

struct eeg_interruption {
	uint32_t pid;
	uint32_t tid;
	uint64_t asleep_since_ns; /* or later */
	uint64_t sleeps;
	uint64_t stub; /* 0 unless it has been written */
	bool is_in_libc;
	struct user_regs_struct registers;
	struct timespec limit; /* of its call, if that is in memory */
};

bool eeg_is_resumable(long number);

/* Just before the stop, with the first two fields set. False if that would
 * harm the call that it sleeps in. */
bool eeg_prepare_interruption(struct eeg_interruption *stop);

/* Once it has stopped and its registers are read, before any block is written.
 */
void eeg_complete_interruption(struct eeg_interruption *stop);

/* False unless the stop came in a system call. */
bool eeg_interrupted_call(const struct eeg_interruption *stop,
			  struct eeg_system_call *call);

/* Where the stub's block goes. */
uint64_t eeg_block_address(const struct eeg_interruption *stop);

/* For the stub to go home with, when the kernel restarts nothing. */
void eeg_save_registers(const struct eeg_interruption *stop,
			struct eeg_stub_block *block);

/* The registers with which the thread must leave its stop. */
struct user_regs_struct eeg_resumption(const struct eeg_interruption *stop);

#endif
