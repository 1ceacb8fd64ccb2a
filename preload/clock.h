/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Time. Events carry ticks: the TSC, or monotonic nanoseconds without one.
 * Anchors tie ticks to the system's clocks.
 */
#ifndef EEG_PRELOAD_CLOCK_H
#define EEG_PRELOAD_CLOCK_H

#include "format/process_file.h"
#include "preload/sys.h"

extern bool eeg_clock_uses_tsc EEG_HIDDEN;
/* The program has made reading any clock fatal. */
extern bool eeg_clock_forbidden EEG_HIDDEN;

uint64_t eeg_monotonic_ns(void);
/* Cheaper, and up to a few milliseconds behind. */
uint64_t eeg_coarse_ns(void);
/* As files and other processes have it. */
uint64_t eeg_wall_ns(void);

EEG_INLINE uint64_t eeg_ticks(void)
{
	return likely(eeg_clock_uses_tsc) ? eeg_arch_ticks() :
					    eeg_monotonic_ns();
}

/* False if no clock can be read. */
bool eeg_clock_choose(void);

void eeg_clock_anchor(struct eeg_anchor *anchor);

#endif
