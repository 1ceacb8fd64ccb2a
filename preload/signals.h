/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Handling a signal so that the program cannot tell.
 *
 * Our handler is installed with the flags of the program's own, so that it runs
 * on the same stack, and it passes on whatever is not ours. When the
 * program asks about or changes that disposition, its own is lent back to the
 * kernel for the length of the call. libc, the kernel and other interposers
 * thus do their usual work, and nothing is imitated.
 */
#ifndef EEG_PRELOAD_SIGNALS_H
#define EEG_PRELOAD_SIGNALS_H

#include "preload/signal_mask.h"

#define EEG_SA_RESTORER 0x04000000

/* As rt_sigaction() has it. */
struct eeg_action {
	void *handler;
	unsigned long flags;
	void (*restorer)(void);
	uint64_t mask;
};

static inline long eeg_set_action(int number, const struct eeg_action *new,
				  struct eeg_action *old)
{
	return eeg_sys_for_signals(SYS_rt_sigaction, number, new, old,
				   sizeof(new->mask));
}

/* Runs in the handler. True if it has dealt with the signal. */
typedef bool eeg_signal_claim(const siginfo_t *info, void *context);

/* Repeat it if someone may have replaced the handler behind the hooks' back. */
void eeg_take_signal(int number, eeg_signal_claim *claim);

/* Round a call that deals with this disposition. Any number will do. */
void eeg_lend_signal(int number);
void eeg_reclaim_signal(int number);

/* After a call that may have set a handler's mask out of the hooks' sight. */
void eeg_check_handler_mask(int number);

/*
 * Round a call that starts a program, which inherits the mask and what is
 * ignored. Nothing may be recorded in between.
 */
uint64_t eeg_signals_before_exec(void);
void eeg_signals_after_exec(uint64_t lent);

/* Before a seccomp filter that leaves no way to handle them; and if refused. */
void eeg_give_up_signals(void);
void eeg_resume_signals(void);

/* In a forked child, whose other threads are gone. */
void eeg_signals_disinherit(void);

#endif
