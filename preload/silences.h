/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Accounting for the time between a thread's calls and samples.
 *
 * About once a millisecond, at a call or a sample, the thread reads its own CPU
 * time and counts of switches. What a silence lasted beyond all the CPU time
 * since the last reading was spent off the CPU, and the counts say why:
 *
 *   |read|--------------- silence ----------------|write|
 *   ^ reading      CPU time: 2 ms of 30           ^ reading: preempted 3 times
 *
 * Only such a silence is recorded. Where in it the thread ran is not known.
 */
#ifndef EEG_PRELOAD_SILENCES_H
#define EEG_PRELOAD_SILENCES_H

#include "preload/writer.h"

/* About a millisecond. */
#define EEG_READING_TICKS (1 << 21)

/* The writer is busy. Returns the thread's CPU time, or 0 if it was not read.
 */
uint64_t eeg_account_for_silence(struct eeg_writer *writer, uint64_t ticks);

/* Before a record. Returns whether that took a reading. */
EEG_INLINE bool eeg_end_silence(struct eeg_writer *writer, uint64_t ticks)
{
	if (likely(ticks < eeg_thread.usage.due_ticks))
		return false;
	eeg_account_for_silence(writer, ticks);
	return true;
}

/* A call's time is no silence. */
EEG_INLINE void eeg_silence_is_broken(void)
{
	eeg_thread.usage.quiet_since = UINT64_MAX;
}

EEG_INLINE void eeg_begin_silence(struct eeg_writer *writer, uint64_t ticks)
{
	eeg_silence_is_broken();
	eeg_end_silence(writer, ticks);
	eeg_thread.usage.quiet_since = ticks;
}

#endif
