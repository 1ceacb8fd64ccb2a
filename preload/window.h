/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The recording window: EEG_DELAY, EEG_DURATION and eeg-ctl's pauses. A process
 * that is born outside it makes no file until it opens.
 */
#ifndef EEG_PRELOAD_WINDOW_H
#define EEG_PRELOAD_WINDOW_H

#include "preload/sys.h"

/* Whether EEG_DELAY has yet to pass, and whether EEG_DURATION or the lease has.
 */
bool eeg_window_is_ahead(void);
bool eeg_window_is_over(void);

/* For a process with no file, and so no switch of its own. */
bool eeg_window_is_paused(void);

/* For a process with one. */
bool eeg_window_is_open(void);

/* What a child that starts now takes as its run's ->paused_wall_ns. */
uint64_t eeg_window_pause_for_child(void);

/* Sets when the next anchor is due, and enforces EEG_DURATION. */
void eeg_window_schedule(const struct eeg_anchor *now);

#endif
