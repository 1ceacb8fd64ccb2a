/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Walking the calling thread's stack, by the unwind rules; and where there is
 * none, by what the process's runtime knows of its own frames.
 *
 * Each word that decides the result is listed in the writer with its value, so
 * that preload/sites.h can tell when a walk would give the same again.
 */
#ifndef EEG_PRELOAD_UNWIND_H
#define EEG_PRELOAD_UNWIND_H

#include <ucontext.h>

#include "preload/pages.h"
#include "preload/rules.h"

struct eeg_interrupted_frame {
	struct eeg_frame place;
	uintptr_t address;
	uintptr_t sp;
};

struct eeg_unwinding {
	struct eeg_writer *writer;
	struct eeg_stack_check *next_check;
	uintptr_t address; /* in the instruction that is being run */
	uintptr_t sp;
	uintptr_t fp;
	uintptr_t fp_slot; /* where fp is, if it has not been read yet */
	/* Not NULL: this frame was stopped at any instruction, and so may be
	 * half built. */
	const ucontext_t *context;
	bool fp_lost;
	bool settled; /* the listed words vouch for the result */
	bool in_interpreter;
	bool in_signal_handler;
	unsigned depth;
	struct eeg_interrupted_frame *frames; /* NULL: they go in the writer */
	struct eeg_pages pages;		      /* for a runtime's objects */
};

/* From a hook's frame. Its checks begin at the writer's ->checks_used. */
enum eeg_stack_end eeg_unwind_call(struct eeg_unwinding *walk,
				   struct eeg_writer *writer,
				   const uintptr_t *frame);

/* Innermost first, into room for EEG_STACK_MAX. Returns how many. */
unsigned eeg_unwind_interrupted(struct eeg_writer *writer,
				const ucontext_t *context,
				struct eeg_interrupted_frame *frames,
				enum eeg_stack_end *end);

struct eeg_frame eeg_frame_at(uintptr_t address, const struct eeg_rule *rule);

/* The rest is for a runtime's step. This reads a word, and lists it. */
bool eeg_unwind_read(struct eeg_unwinding *walk, uintptr_t slot,
		     uintptr_t *value);

/* Brings ->fp up to date. False unless it could be of the present frame. */
bool eeg_unwind_need_fp(struct eeg_unwinding *walk);

void eeg_unwind_add(struct eeg_unwinding *walk, struct eeg_frame frame);

/* Moves to the caller whose return address is in that slot. Its frame pointer
 * is in `fp_slot`, or if that is 0 is unchanged. */
bool eeg_unwind_return(struct eeg_unwinding *walk, uintptr_t slot,
		       uintptr_t fp_slot);

#endif
