/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Keeping the recorder's signals unblocked while the program believes them
 * blocked. The kernel kills a thread that faults with SIGBUS blocked, and
 * blocking every signal is what worker threads and handlers usually do.
 *
 * The kernel saves, restores and inherits masks where no hook can follow: in
 * sigreturn, siglongjmp(), setcontext() and clone(). So the belief is kept in
 * the kernel's mask itself, by a witness that Linux never raises, SIGSTKFLT:
 *
 *	the program's mask		the kernel's
 *	without SIGBUS			the same
 *	everything			everything but SIGBUS
 *	SIGBUS and a few		those few, and the witness
 *
 * Read backwards, the witness with SIGSEGV and SIGTTIN means "everything", and
 * else itself. A mask that this would misread is noted, and known again by its
 * other bits; of two that differ only in SIGBUS or the witness, the later wins.
 * A signal that is really blocked always reads as blocked, so a mask that was
 * set behind the hooks' back is merely unprotected.
 */
#ifndef EEG_PRELOAD_SIGNAL_MASK_H
#define EEG_PRELOAD_SIGNAL_MASK_H

#include <signal.h>

#include "preload/sys.h"

#define EEG_SIGNAL_BIT(number) (1ULL << ((number)-1))
#define EEG_WITNESS SIGSTKFLT

/* The recorder's signals. While there are none, all masks are as they seem. */
extern uint64_t eeg_own_signals EEG_HIDDEN;

/* The program handles the witness, so it must not be blocked for our sake. */
extern bool eeg_witness_is_used EEG_HIDDEN;

/* Linux has 64 signals, which are the first word of glibc's set. */
static inline uint64_t *eeg_bits_of(const sigset_t *set)
{
	return (uint64_t *)set;
}

/* What the program would see, given the kernel's mask for this thread. */
uint64_t eeg_mask_for_program(uint64_t real);

/* The same for a mask from when the thread had this note. */
uint64_t eeg_mask_by_note(uint64_t real, uint64_t note);

/* What the kernel should be given, as this thread's mask. */
uint64_t eeg_mask_for_thread(uint64_t mask);

/* Likewise as that of a handler, or with 0 of a wait such as ppoll(). */
uint64_t eeg_mask_for_handler(int number, uint64_t mask);

/* Once the kernel has taken that; and to read it back. */
void eeg_handler_mask_was_set(int number, uint64_t mask);
bool eeg_handler_has_note(int number);
uint64_t eeg_handler_mask_for_program(int number, uint64_t real);

/* Whether blocking or unblocking these can change how a mask is kept. */
bool eeg_mask_depends_on(uint64_t signals);

/* Gives the kernel the program's true mask, as before an exec; and back. */
void eeg_reveal_mask(void);
void eeg_conceal_mask(void);

/* For a mask of unknown origin, as in a new thread: returns it protected. */
uint64_t eeg_protected_mask(uint64_t real);
void eeg_protect_thread(void);

#endif
