/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The code that a borrowed thread runs. It is copied to the unused end of a
 * page of the process's code, and finds all that it needs in a block below the
 * thread's stack pointer.
 *
 * It stops twice for eeg-record, by sending itself a SIGURG: to have its memory
 * file filled, and at its end. If eeg-record has died, that signal does nothing
 * and the stub puts the thread's registers back by itself.
 */
#ifndef EEG_TOOLS_RECORD_ATTACH_STUB_H
#define EEG_TOOLS_RECORD_ATTACH_STUB_H

#include <stdint.h>

/* Below the stack pointer, a function may keep this much. */
#define EEG_RED_ZONE 128

enum eeg_stub_stage {
	EEG_STUB_STARTING,
	/* It tries malloc(), and takes the loader's lock. A wait for either may
	 * be left. */
	EEG_STUB_PROBING,
	EEG_STUB_LOCKED,
	EEG_STUB_FILLING,
	EEG_STUB_FILLED, /* set by eeg-record */
};

/* Addresses in the process. */
struct eeg_stub_imports {
	uint64_t errno_location;
	uint64_t malloc;
	uint64_t free;
	uint64_t lock;
	uint64_t unlock;
	uint64_t dlopen; /* 0 if the library is there already */
	uint64_t dlerror;
	uint64_t loader_lock;
	uint64_t entry; /* an offset in the library, unless that is there */
};

struct eeg_stub_block {
	struct eeg_stub_imports imports;
	uint64_t request_offset;
	int64_t stack; /* or a negative errno */
	int64_t stage;
	int64_t fd; /* likewise */
	int64_t result;
	uint64_t error; /* from dlerror() */
	uint64_t mask;
	uint64_t saved_errno;
	char name[16];
	char path[40];
	/* In the order of popping. The red zone follows. */
	struct {
		uint64_t r15, r14, r13, r12, rbp, rbx, r11, r10, r9, r8, rax,
			rcx, rdx, rsi, rdi, flags, pc;
	} registers;
};

/* All of them take the block in rbx. */
extern const uint8_t eeg_stub[], eeg_stub_end[];
extern const uint8_t eeg_stub_give_up[]; /* from the probe */
extern const uint8_t eeg_stub_stopped[]; /* where its signal comes */
/* Just after a system call that does the rest of a transfer. What that moves is
 * added to the block's rax, and the thread goes home. */
extern const uint8_t eeg_stub_finishing[];

#endif
