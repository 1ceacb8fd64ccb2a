/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Calls that read or set dispositions and masks, which must show the program
 * nothing of the recorder's signals. None is recorded.
 */
#include "hooks/hook.h"

#include "hooks/signals.h"
#include "preload/sampler.h"

const sigset_t *eeg_mask_for_wait(const sigset_t *mask, sigset_t *room)
{
	/* The kernel refuses a mask that cannot be read. */
	if (!mask || !eeg_own_signals ||
	    ((uintptr_t)mask / EEG_PAGE != (uintptr_t)room / EEG_PAGE &&
	     !eeg_is_readable((uintptr_t)mask)))
		return mask;
	*eeg_bits_of(room) = eeg_mask_for_handler(0, *eeg_bits_of(mask));
	return room;
}

typedef int mask_call(int how, const sigset_t *set, sigset_t *old);

static int change_mask(mask_call *real, int how, const sigset_t *set,
		       sigset_t *old)
{
	uint64_t wanted, before = 0, note = eeg_thread.mask_note;
	sigset_t new;
	int ret;

	if (!eeg_own_signals)
		return real(how, set, old);
	if (set &&
	    (how == SIG_SETMASK || ((how == SIG_BLOCK || how == SIG_UNBLOCK) &&
				    eeg_mask_depends_on(*eeg_bits_of(set))))) {
		wanted = *eeg_bits_of(set);
		if (how != SIG_SETMASK && !real(SIG_BLOCK, NULL, &new))
			before = eeg_mask_for_program(*eeg_bits_of(&new));
		new = *set;
		*eeg_bits_of(&new) = eeg_mask_for_thread(
			how == SIG_UNBLOCK ? before & ~wanted :
					     before | wanted);
		how = SIG_SETMASK;
		set = &new;
	}
	ret = real(how, set, old);
	if (!ret && old)
		*eeg_bits_of(old) = eeg_mask_by_note(*eeg_bits_of(old), note) &
				    ~eeg_sampler_added_mask();
	if (set && how == SIG_UNBLOCK)
		eeg_sampler_repair_mask();
	return ret;
}

#define MASK(name)                                                       \
	EEG_DECLARE_REAL(name, #name);                                   \
	EEG_EXPORT int name(int how, const sigset_t *set, sigset_t *old) \
	{                                                                \
		return change_mask(EEG_REAL(name), how, set, old);       \
	}

MASK(sigprocmask)
MASK(pthread_sigmask)

typedef int action_call(int number, const struct sigaction *action,
			struct sigaction *old);

static int change_action(action_call *real, int number,
			 const struct sigaction *action, struct sigaction *old)
{
	/* By signal, what we have added to its handler's mask. */
	static uint64_t additions[_NSIG];
	uint64_t mask = action ? *eeg_bits_of(&action->sa_mask) : 0,
		 added = action ? eeg_sampler_mask_for(action->sa_flags) &
					  ~mask :
				  0;
	struct sigaction new;
	int ret;

	if ((!eeg_process_is_traced() && !eeg_own_signals) || number <= 0 ||
	    number >= _NSIG)
		return real(number, action, old);
	/* For a signal of ours, our handler sets that mask itself. */
	if (action && !(eeg_own_signals & EEG_SIGNAL_BIT(number))) {
		new = *action;
		*eeg_bits_of(&new.sa_mask) =
			eeg_mask_for_handler(number, mask) | added;
		action = &new;
	}
	eeg_lend_signal(number);
	ret = real(number, action, old);
	eeg_reclaim_signal(number);
	if (!ret && old)
		*eeg_bits_of(&old->sa_mask) = eeg_handler_mask_for_program(
			number,
			*eeg_bits_of(&old->sa_mask) & ~additions[number]);
	if (!ret && action && !eeg_process_is_borrowed()) {
		eeg_handler_mask_was_set(number, mask);
		additions[number] = added;
	}
	return ret;
}

#define ACTION(name)                                                       \
	action_call name;                                                  \
	EEG_DECLARE_REAL(name, #name);                                     \
	EEG_EXPORT int name(int number, const struct sigaction *action,    \
			    struct sigaction *old)                         \
	{                                                                  \
		return change_action(EEG_REAL(name), number, action, old); \
	}

ACTION(sigaction)
ACTION(__sigaction)

/* Setting a handler again, through the hook, gives its mask what it needs. */
void eeg_adopt_handlers(void)
{
	action_call *real = EEG_REAL(sigaction);

	for (int number = 1; number < _NSIG; number++) {
		struct sigaction found, replaced;

		if (change_action(real, number, NULL, &found) ||
		    found.sa_handler == SIG_DFL ||
		    found.sa_handler == SIG_IGN ||
		    (found.sa_flags & SA_RESETHAND) ||
		    !(eeg_sampler_mask_for(found.sa_flags) ||
		      (*eeg_bits_of(&found.sa_mask) & eeg_own_signals)))
			continue;
		/* Another thread has just set its own. */
		if (!change_action(real, number, &found, &replaced) &&
		    replaced.sa_handler != found.sa_handler)
			change_action(real, number, &replaced, NULL);
	}
}

EEG_DECLARE_REAL(sigaltstack, "sigaltstack");
EEG_EXPORT int sigaltstack(const stack_t *new, stack_t *old)
{
	int ret = EEG_REAL(sigaltstack)(new, old);

	if (!ret)
		eeg_sampler_after_altstack(new, old);
	return ret;
}

/* The older calls, which libc makes from the two above without any hook. */
#define OLDER(type, name, params, args, number, with_mask) \
	type eeg_##name params __asm__(#name);             \
	EEG_DECLARE_REAL(eeg_##name, #name);               \
	EEG_EXPORT type eeg_##name params                  \
	{                                                  \
		type ret;                                  \
                                                           \
		eeg_lend_signal(number);                   \
		if (with_mask)                             \
			eeg_reveal_mask();                 \
		ret = EEG_REAL(eeg_##name) args;           \
		if (with_mask)                             \
			eeg_conceal_mask();                \
		eeg_reclaim_signal(number);                \
		eeg_check_handler_mask(number);            \
		return ret;                                \
	}
#define HANDLER(name, with_mask)                                      \
	OLDER(sighandler_t, name, (int number, sighandler_t handler), \
	      (number, handler), number, with_mask)

HANDLER(signal, false)
HANDLER(bsd_signal, false)
HANDLER(ssignal, false)
HANDLER(sysv_signal, false)
HANDLER(__sysv_signal, false)
HANDLER(sigset, true)
OLDER(int, sigignore, (int number), (number), number, false)
OLDER(int, siginterrupt, (int number, int on), (number, on), number, false)
OLDER(int, sighold, (int number), (number), 0, true)
OLDER(int, sigrelse, (int number), (number), 0, true)
OLDER(int, sigblock, (int mask), (mask), 0, true)
OLDER(int, sigsetmask, (int mask), (mask), 0, true)
OLDER(int, siggetmask, (void), (), 0, true)
