/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/inside.h"

#include <signal.h>

#include "preload/signal_mask.h"
#include "preload/state.h"

static bool sandbox_coming, options_were_forbidden;

/* Returns false if system calls are, or are about to be, forbidden. */
static bool admit(void)
{
	unsigned steps = 0;

	eeg_add(&eeg_gate.threads_inside, 1);
	if (likely(!__atomic_load_n(&sandbox_coming, __ATOMIC_SEQ_CST)))
		return true;
	eeg_add(&eeg_gate.threads_inside, -1);
	/* No system call can be trusted now, not even one to wait with. */
	while (!eeg_load(&eeg_sandboxed) && eeg_load(&sandbox_coming) &&
	       ++steps < 1U << 28)
		continue;
	return false;
}

void eeg_run_inside(void (*work)(void *), void *argument, void *stack_top)
{
	uint64_t all = ~(eeg_own_signals | EEG_SIGNAL_BIT(SIGBUS)), mask = 0;
	struct eeg_writer *writer;
	int saved_errno;

	if (eeg_thread.inside) {
		work(argument);
		return;
	}
	/* First, so that signals are never blocked with no way to unblock. */
	if (!admit()) {
		work(argument);
		return;
	}
	eeg_sys(SYS_rt_sigprocmask, SIG_SETMASK, &all, &mask, sizeof(all));
	saved_errno = errno;
	writer = eeg_thread.writer;
	eeg_thread.writer = NULL;
	eeg_thread.inside = true;
	if (stack_top)
		eeg_arch_call_on_stack(argument, work, stack_top);
	else
		work(argument);
	eeg_thread.inside = false;
	eeg_thread.writer = writer;
	errno = saved_errno;
	mask = eeg_protected_mask(mask);
	eeg_sys(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof(mask));
	/* A handler that jumps away skips this: a later wait then times out. */
	eeg_add(&eeg_gate.threads_inside, -1);
}

void eeg_enter_sandbox(void)
{
	unsigned steps = 0;

	eeg_announce(&sandbox_coming, true);
	while (eeg_load(&eeg_gate.threads_inside) && eeg_back_off(&steps))
		continue;
	options_were_forbidden = eeg_swap(&eeg_options_forbidden, true);
	eeg_announce(&eeg_sandboxed, true);
}

void eeg_leave_sandbox(void)
{
	eeg_store(&eeg_options_forbidden, options_were_forbidden);
	eeg_store(&eeg_sandboxed, false);
	eeg_store(&sandbox_coming, false);
}
