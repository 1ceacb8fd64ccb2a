/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/signals.h"

#include <ucontext.h>

#include "preload/inside.h"

static struct taken {
	eeg_signal_claim *claim;
	struct eeg_action programs;
	uint32_t lenders;
} taken[_NSIG];

/* Who has these dispositions. A vfork child has its own, but not its memory. */
static long owner;
static uint32_t changing;

static bool is_function(const struct eeg_action *action)
{
	return action->handler != SIG_DFL && action->handler != SIG_IGN;
}

/* The kernel forces these through, whether they are blocked or ignored. */
static bool is_fault(const siginfo_t *info)
{
	return info->si_signo == SIGBUS && info->si_code > 0 &&
	       info->si_code != BUS_MCEERR_AO;
}

/* Only to its own tid may a thread send a signal in another's name. */
static void send_again(siginfo_t *info, bool to_thread)
{
	long tid = eeg_sys_for_signals(SYS_gettid);

	if (to_thread)
		eeg_sys_for_signals(SYS_rt_tgsigqueueinfo,
				    eeg_sys_for_signals(SYS_getpid), tid,
				    info->si_signo, info);
	else
		eeg_sys_for_signals(SYS_rt_sigqueueinfo, tid, info->si_signo,
				    info);
}

static uint64_t change_mask(int how, uint64_t mask)
{
	uint64_t old = 0;

	eeg_sys_for_signals(SYS_rt_sigprocmask, how, &mask, &old, sizeof(mask));
	return old;
}

/* Returns the program's handler, if that is who should have the signal. */
static __attribute__((noinline)) void *dispose_of(int number, siginfo_t *info,
						  ucontext_t *context)
{
	struct eeg_action *programs = &taken[number].programs;
	uint64_t bit = EEG_SIGNAL_BIT(number), mask;
	void *handler = programs->handler;
	bool is_blocked;

	if (taken[number].claim(info, context))
		return NULL;
	/* Not the context's mask, which differs from it during sigsuspend(). */
	mask = eeg_mask_for_program(change_mask(SIG_BLOCK, bit));
	is_blocked = eeg_thread.inside || (mask & bit);
	if (!is_blocked && is_function(programs)) {
		if (programs->flags & SA_RESETHAND)
			programs->handler = SIG_DFL;
		mask |= programs->mask |
			(programs->flags & SA_NODEFER ? 0 : bit);
		change_mask(SIG_SETMASK, eeg_mask_for_thread(mask));
		return handler;
	}
	if (!is_blocked && handler == SIG_IGN && !is_fault(info))
		return NULL;
	/* It is pending until it is unblocked, or kills where it first came. */
	if (is_blocked && !is_fault(info))
		*eeg_bits_of(&context->uc_sigmask) |= bit;
	else
		eeg_set_action(number,
			       &(struct eeg_action){ .handler = SIG_DFL },
			       NULL);
	send_again(info,
		   !is_blocked || is_fault(info) || info->si_code == SI_TKILL);
	return NULL;
}

/* Ends in a jump, so that a backtrace in the program's handler is as ever. */
static void handle(int number, siginfo_t *info, void *context)
{
	void (*handler)(int, siginfo_t *, void *) =
		dispose_of(number, info, context);

	if (handler)
		handler(number, info, context);
}

static void install(int number)
{
	struct eeg_action *programs = &taken[number].programs, now = { 0 },
			  ours;

	if (eeg_set_action(number, NULL, &now) || now.handler == handle)
		return;
	ours = *programs = now;
	if (!is_function(programs))
		ours = (struct eeg_action){
			.flags = SA_RESTART | SA_ONSTACK | EEG_SA_RESTORER,
			.restorer = eeg_arch_sigreturn,
		};
	ours.handler = handle;
	ours.mask = 0;
	ours.flags = (ours.flags | SA_SIGINFO | SA_NODEFER) &
		     ~(unsigned long)SA_RESETHAND;
	eeg_set_action(number, &ours, NULL);
}

static void uninstall(int number)
{
	struct eeg_action now = { 0 };

	if (!eeg_set_action(number, NULL, &now) && now.handler == handle)
		eeg_set_action(number, &taken[number].programs, NULL);
}

static void count_lenders(int number, int change)
{
	uint32_t *lenders = &taken[number].lenders;
	unsigned steps = 0;
	uint64_t mask;

	if (eeg_sys_for_signals(SYS_getpid) != owner) {
		uninstall(number);
		return;
	}
	mask = change_mask(SIG_SETMASK, UINT64_MAX);
	while (!eeg_replace(&changing, 0, 1) && eeg_back_off(&steps))
		continue;
	/* A handler that forked may give back what its parent was lent. */
	if (change > 0 || *lenders)
		*lenders += change;
	(*lenders ? uninstall : install)(number);
	eeg_store(&changing, 0);
	change_mask(SIG_SETMASK, mask);
}

void eeg_take_signal(int number, eeg_signal_claim *claim)
{
	taken[number].claim = claim;
	owner = eeg_sys_for_signals(SYS_getpid);
	eeg_own_signals |= EEG_SIGNAL_BIT(number);
	if (!taken[number].lenders)
		install(number);
}

static bool is_ours(int number)
{
	return number > 0 && number < _NSIG &&
	       (eeg_own_signals & EEG_SIGNAL_BIT(number));
}

void eeg_lend_signal(int number)
{
	if (is_ours(number))
		count_lenders(number, 1);
}

void eeg_reclaim_signal(int number)
{
	struct eeg_action now = { 0 };

	if (is_ours(number))
		count_lenders(number, -1);
	if (number == EEG_WITNESS && !eeg_set_action(number, NULL, &now))
		eeg_witness_is_used |= is_function(&now);
}

void eeg_check_handler_mask(int number)
{
	struct eeg_action now = { 0 };

	if (number > 0 && number < _NSIG && eeg_handler_has_note(number) &&
	    !eeg_set_action(number, NULL, &now) &&
	    !(now.mask & EEG_SIGNAL_BIT(EEG_WITNESS)) &&
	    eeg_sys_for_signals(SYS_getpid) == owner)
		eeg_handler_mask_was_set(number, 0);
}

uint64_t eeg_signals_before_exec(void)
{
	uint64_t lent = 0;

	for (int number = 1; number < _NSIG; number++) {
		if (!is_ours(number) ||
		    taken[number].programs.handler != SIG_IGN)
			continue;
		lent |= EEG_SIGNAL_BIT(number);
		eeg_lend_signal(number);
	}
	eeg_reveal_mask();
	return lent;
}

void eeg_signals_after_exec(uint64_t lent)
{
	eeg_conceal_mask();
	for (; lent; lent &= lent - 1)
		eeg_reclaim_signal(__builtin_ctzll(lent) + 1);
}

void eeg_give_up_signals(void)
{
	for (int number = 1; number < _NSIG; number++)
		eeg_lend_signal(number);
	eeg_reveal_mask();
	eeg_store(&eeg_signals_forbidden, true);
}

void eeg_resume_signals(void)
{
	if (!eeg_swap(&eeg_signals_forbidden, false))
		return;
	eeg_signals_after_exec(eeg_own_signals);
}

void eeg_signals_disinherit(void)
{
	owner = eeg_sys_for_signals(SYS_getpid);
	changing = 0;
	for (int number = 1; number < _NSIG; number++) {
		if (!is_ours(number) || !taken[number].lenders)
			continue;
		taken[number].lenders = 0;
		install(number);
	}
}
