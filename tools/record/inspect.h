/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Looking into a running process without stopping it. Most of this takes the
 * right to ptrace it. Pids and tids are as eeg-record's own namespace has them.
 */
#ifndef EEG_TOOLS_RECORD_INSPECT_H
#define EEG_TOOLS_RECORD_INSPECT_H

#include "tools/record/machine.h"

struct eeg_task_facts {
	uint32_t inner_tid; /* in its own namespace */
	uint32_t user;	    /* for files */
	uint32_t tracer;
	uint32_t seccomp;
	uint32_t filters;
	uint64_t sleeps; /* its voluntary context switches */
};

bool eeg_read_task_facts(uint32_t tid, struct eeg_task_facts *facts);

/* The inode that stands for one of its namespaces, or 0. */
uint64_t eeg_namespace_of(uint32_t pid, const char *kind);

/* It and its descendants, parents first. The caller frees the list. */
eeg_numbers eeg_list_family(uint32_t pid);

/* Returns how many bytes lay before the first page that is missing. */
size_t eeg_read_memory(uint32_t tid, uint64_t address, void *out, size_t size);

/* A little-endian number of that size; 0 if it cannot be read. */
uint64_t eeg_peek_at(uint32_t tid, uint64_t address, size_t size);

/* It has grown by the time that the thread sleeps again. */
uint64_t eeg_time_run_by(uint32_t tid);

struct eeg_system_call {
	long number; /* -1 in a page fault, say */
	uint64_t arguments[6];
	uint64_t sp;
	uint64_t pc;
};

enum eeg_doing {
	EEG_DOING_HIDDEN, /* errno says why */
	EEG_DOING_RUNS,
	EEG_DOING_SLEEPS,
};

enum eeg_doing eeg_read_system_call(uint32_t tid, struct eeg_system_call *call);

/* More than glibc's descriptor of a thread takes. */
#define EEG_HANDLE_BYTES 2560

/* Its pthread_t, or 0. */
uint64_t eeg_handle_of(uint32_t tid);

/* Why ptrace() or one of these was refused, and what would help. */
char *eeg_explain_refusal(uint32_t pid);

#endif
