/* SPDX-License-Identifier: Apache-2.0 */
/* The patterns of EEG_PROBE: NAME or NAME@FILE, each of which may be a glob. */
#ifndef EEG_PRELOAD_PROBE_PATTERNS_H
#define EEG_PRELOAD_PROBE_PATTERNS_H

#include "preload/sys.h"

/* Returns whether there are any. */
bool eeg_patterns_read(void);

/* Keeps, for eeg_patterns_want(), those that apply to this file. */
void eeg_patterns_enter_file(const char *name);

/* Notes each pattern that matches. */
bool eeg_patterns_want(const char *symbol);

#endif
