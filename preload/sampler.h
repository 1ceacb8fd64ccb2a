/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Interrupting running threads, so that the program cannot tell.
 *
 * Each thread has a timer on its own CPU time. The kernel fires those only on
 * the way back to user mode, so no system call is ever interrupted, as long as
 * the signal is never left pending.
 *
 * So the signal is one that glibc keeps for itself, SIGSETXID. glibc lets no
 * program block it, wait for it, or see its handler, and every signal that a
 * program can name stays wholly the program's.
 *
 * It is handled on an alternate stack, since a thread's own may have no room
 * for a signal's frame: on the program's if there is one, and else on a hidden
 * one.
 */
#ifndef EEG_PRELOAD_SAMPLER_H
#define EEG_PRELOAD_SAMPLER_H

#include <signal.h>

#include "preload/writer.h"

#define EEG_SAMPLE_SIGNAL 33
#define EEG_SAMPLE_PERIOD_NS 4000000

/* Runs with all signals but SIGBUS blocked, on a stack of ours. */
typedef void eeg_sample_taker(const ucontext_t *context);

/* From the constructor, inside. */
void eeg_sampler_start(eeg_sample_taker *take);

/* For good, in all threads. A reason is passed on to the report. */
void eeg_sampler_stop(const char *reason);

/*
 * Threads that were there before the library may never reach a hook. So each is
 * interrupted once, when it has run for a period, to call `join`.
 */
void eeg_sampler_invite(const uint32_t *tids, uint32_t count,
			void (*join)(void));

/*
 * Inside, once the calling thread has this as its first writer. One that may be
 * short is sampled at the next tick, so that it has its chance.
 */
void eeg_sampler_join_thread(struct eeg_writer *writer, bool is_long);
void eeg_sampler_leave_thread(void);

/* glibc installs its own handler when it first starts a thread. */
void eeg_sampler_retake_signal(void);

/* Round a system call that the timer could interrupt. Holding gives what was
 * left. */
uint64_t eeg_sampler_hold(void);
void eeg_sampler_resume(uint64_t left_ns);

/* After the program's sigaltstack() has succeeded. Either may be NULL. */
void eeg_sampler_after_altstack(const stack_t *new, stack_t *old);

/* Before the program sets this limit on pending signals, which timers count
 * against. */
void eeg_sampler_before_limit(uint64_t limit);

/* What a handler with these flags must block too; and what any has had to. */
uint64_t eeg_sampler_mask_for(int flags);
uint64_t eeg_sampler_added_mask(void);

/* A handler that jumped away may have left that blocked. */
void eeg_sampler_repair_mask(void);

/* For a program that goes round glibc. Hold the timer before it sets a mask. */
void eeg_sampler_give_up_signal(void);
void eeg_sampler_after_raw_mask(void);

/* The next program must find the signal as it would untraced. */
void eeg_sampler_before_exec(void);

void eeg_sampler_disinherit(void);

#endif
