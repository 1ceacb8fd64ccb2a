/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/signal_mask.h"

#include "preload/inside.h"

#define WITNESS EEG_SIGNAL_BIT(EEG_WITNESS)
/* Hardly any mask has all three without having nearly all. */
#define WHOLESALE (WITNESS | EEG_SIGNAL_BIT(SIGSEGV) | EEG_SIGNAL_BIT(SIGTTIN))
/* The kernel drops the first two from any mask, glibc its own two, and an
 * emulator the last. */
#define UNBLOCKABLE                                                     \
	(EEG_SIGNAL_BIT(SIGKILL) | EEG_SIGNAL_BIT(SIGSTOP) |            \
	 EEG_SIGNAL_BIT(32) | EEG_SIGNAL_BIT(33) | EEG_SIGNAL_BIT(63) | \
	 EEG_SIGNAL_BIT(64))

uint64_t eeg_own_signals;
bool eeg_witness_is_used;

/* By signal, the program's mask for its handler; 0 if it is as it seems. */
static uint64_t handler_masks[_NSIG];

static bool is_wholesale(uint64_t mask)
{
	return (mask & WHOLESALE) == WHOLESALE;
}

static uint64_t encode(uint64_t mask)
{
	if (!(mask & eeg_own_signals) || eeg_signals_forbidden ||
	    (eeg_witness_is_used && !(mask & WITNESS)))
		return mask;
	return (mask & ~eeg_own_signals) | WITNESS;
}

/* A handler adds to the mask that it interrupts, so more bits may be set. */
static bool explains(uint64_t note, uint64_t real)
{
	return note && !(note & ~(UNBLOCKABLE | eeg_own_signals | real)) &&
	       is_wholesale(encode(note)) == is_wholesale(real);
}

static uint64_t best_note(uint64_t real, uint64_t threads)
{
	if (explains(threads, real) &&
	    !(real & ~(threads | WITNESS | UNBLOCKABLE)))
		return threads;
	/* A handler's own signal is blocked; the last place is a wait's. */
	for (int i = 1; i <= _NSIG; i++) {
		uint64_t note = eeg_load(&handler_masks[i % _NSIG]);

		if ((i == _NSIG || (real & EEG_SIGNAL_BIT(i))) &&
		    explains(note, real))
			return note;
	}
	/* With all but a few blocked, more bits mean another mask. */
	return !is_wholesale(real) && explains(threads, real) ? threads : 0;
}

uint64_t eeg_mask_by_note(uint64_t real, uint64_t note)
{
	if (!(real & WITNESS))
		return real;
	note = best_note(real, note);
	if (note)
		return (real & ~WITNESS) | (note & (eeg_own_signals | WITNESS));
	return is_wholesale(real) ? real | eeg_own_signals : real;
}

uint64_t eeg_mask_for_program(uint64_t real)
{
	return eeg_mask_by_note(real, eeg_thread.mask_note);
}

uint64_t eeg_mask_for_thread(uint64_t mask)
{
	uint64_t real = encode(mask);

	/* Otherwise a note stays, since siglongjmp() may bring its mask back.
	 */
	if (eeg_mask_for_program(real) != mask)
		eeg_thread.mask_note = mask;
	return real;
}

uint64_t eeg_mask_for_handler(int number, uint64_t mask)
{
	if (!number)
		eeg_handler_mask_was_set(0, mask);
	return encode(mask);
}

void eeg_handler_mask_was_set(int number, uint64_t mask)
{
	mask = mask & (eeg_own_signals | WITNESS) ? mask : 0;
	if (eeg_load(&handler_masks[number]) != mask)
		eeg_store(&handler_masks[number], mask);
}

bool eeg_handler_has_note(int number)
{
	return eeg_load(&handler_masks[number]);
}

uint64_t eeg_handler_mask_for_program(int number, uint64_t real)
{
	uint64_t note = eeg_load(&handler_masks[number]),
		 hidden = eeg_own_signals | WITNESS;

	return (real & WITNESS) && note &&
			       !((note ^ real) & ~(UNBLOCKABLE | hidden)) ?
		       (real & ~hidden) | (note & hidden) :
		       real;
}

bool eeg_mask_depends_on(uint64_t signals)
{
	return (signals & (eeg_own_signals | WHOLESALE)) ||
	       eeg_thread.mask_note;
}

static void convert_mask(uint64_t (*convert)(uint64_t))
{
	uint64_t old = 0, new;

	if (!eeg_own_signals ||
	    eeg_sys_for_signals(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &old,
				sizeof(old)))
		return;
	new = convert(old);
	if (new != old)
		eeg_sys_for_signals(SYS_rt_sigprocmask, SIG_SETMASK, &new, NULL,
				    sizeof(new));
}

void eeg_reveal_mask(void)
{
	convert_mask(eeg_mask_for_program);
}

void eeg_conceal_mask(void)
{
	convert_mask(eeg_mask_for_thread);
}

uint64_t eeg_protected_mask(uint64_t real)
{
	return real & eeg_own_signals ?
		       eeg_mask_for_thread(eeg_mask_for_program(real)) :
		       real;
}

void eeg_protect_thread(void)
{
	eeg_thread.mask_is_known = true;
	convert_mask(eeg_protected_mask);
}
