/* SPDX-License-Identifier: Apache-2.0 */
#ifndef EEG_HOOKS_RESTRICTIONS_H
#define EEG_HOOKS_RESTRICTIONS_H

#include <stdbool.h>

/* Returns as eeg_before_filter() does. */
bool eeg_before_prctl(int option, unsigned long second, unsigned long third);

/* Round mlockall(), which is not needed if the first returns true. */
bool eeg_before_locking_all(int flags);
int eeg_after_locking_all(int flags, int result);

#endif
