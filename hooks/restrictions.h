/* SPDX-License-Identifier: Apache-2.0 */
#ifndef EEG_HOOKS_RESTRICTIONS_H
#define EEG_HOOKS_RESTRICTIONS_H

#include <stdbool.h>

/* Returns as eeg_before_filter() does. */
bool eeg_before_prctl(int option, unsigned long second, unsigned long third);

#endif
