/* SPDX-License-Identifier: Apache-2.0 */
#ifndef EEG_HOOKS_SIGNALS_H
#define EEG_HOOKS_SIGNALS_H

#include "preload/signals.h"

/* The mask that a wait such as ppoll() should be given, perhaps in `room`. */
const sigset_t *eeg_mask_for_wait(const sigset_t *mask, sigset_t *room);

#define EEG_WAIT_MASK(mask) eeg_mask_for_wait(mask, &(sigset_t){ { 0 } })

/* Those that the program had set before the library was attached. */
void eeg_adopt_handlers(void);

#endif
