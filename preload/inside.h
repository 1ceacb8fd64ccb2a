/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Slow work: with the program's signals blocked, errno saved, hooks passing
 * straight through and, if a stack is given, on that stack.
 *
 * Blocking signals means that the work is never abandoned half-way, so it may
 * hold a flag that other threads respect. Under a seccomp filter none of this
 * is possible and the work is just called; its system calls then fail.
 */
#ifndef EEG_PRELOAD_INSIDE_H
#define EEG_PRELOAD_INSIDE_H

#include "preload/sys.h"

struct eeg_writer;

#define EEG_LANES 4

enum eeg_span_list {
	EEG_SPANS_PROBES,
	EEG_SPANS_RANGES,
	EEG_SPANS_ANNOTATIONS,
	EEG_SPANS_OPS,
	EEG_SPAN_LISTS,
};

/* See preload/silences.h. */
struct eeg_thread_usage {
	uint64_t due_ticks;   /* of the next reading */
	uint64_t quiet_since; /* UINT64_MAX during a call */
	uint64_t ticks;	      /* the rest is the latest reading */
	uint64_t monotonic_ns;
	uint64_t cpu_ns;
	uint64_t throttled_ns;
	uint32_t blocks;
	uint32_t preemptions;
	uint32_t major_faults;
	uint32_t generation;
	uint32_t switches; /* of the header: calls in a pause go unseen */
	bool is_being_read;
};

/* The recorder's TLS. */
struct eeg_thread {
	struct eeg_writer *writer;
	/* The writers that this thread owns, for nested signal handlers. */
	struct eeg_writer *lanes[EEG_LANES];
	struct eeg_writer *sample_writer;
	struct eeg_sampler *sampler;
	const void *hidden_stack; /* see preload/sampler.h */
	struct eeg_thread_usage usage;
	struct eeg_spans *spans[EEG_SPAN_LISTS];
	void **unwinder_escape; /* set while libunwind runs for us */
	void *spare_pages;	/* see preload/handover.c */
	uint64_t mask_note;	/* see preload/signal_mask.h */
	struct eeg_overhead_span overheads[2]; /* yet to be written */
	/* Not 0: a runtime's lock that its next wait is for, with that tid. */
	uintptr_t awaited_lock;
	uint32_t awaited_holder;
	uint64_t overhead_until;
	uint64_t forking_ns; /* not 0: it is in fork(), since then */
	uint32_t overhead_count;
	uint32_t short_ticks; /* of overheads that are yet to be added up */
	uint32_t generation;
	uint32_t serial;
	uint32_t filtered_child; /* the pid of a vfork child with a seccomp
				    filter */
	bool inside;
	bool mask_is_known;
};

extern __thread struct eeg_thread eeg_thread EEG_HIDDEN
	__attribute__((tls_model("initial-exec")));

void eeg_run_inside(void (*work)(void *), void *argument, void *stack_top);

/* Lets slow work that is under way finish, then forbids all system calls. */
void eeg_enter_sandbox(void);

/* For a filter that the kernel then refused. */
void eeg_leave_sandbox(void);

#endif
