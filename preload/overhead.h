/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The time for which the recorder keeps a thread from its work. All of it is
 * added up in the header, and each longer stretch is recorded, so that the
 * tools do not put it down to the program.
 */
#ifndef EEG_PRELOAD_OVERHEAD_H
#define EEG_PRELOAD_OVERHEAD_H

#include "preload/clock.h"
#include "preload/writer.h"

/* A store takes this long, 20 to 65 us, only if it faults or is preempted. */
#define EEG_STALL_TICKS (1 << 16)

/* 0 if the clock may not be read. */
uint64_t eeg_overhead_begin(void);

/* May be called in the middle of a record. Returns the ticks at its end. */
uint64_t eeg_overhead_end(uint64_t from_ticks, enum eeg_overhead_cause cause);

/*
 * For work that is short and frequent. Such pieces are added up, and each sum
 * is recorded as one stretch that ends with its last piece.
 */
void eeg_overhead_add_up(uint64_t from_ticks);

/*
 * After stores into the file that began at these ticks. Once a page has been
 * written back, the next store faults, and waits while the volume is frozen or
 * its writers are throttled. Returns the ticks now.
 */
EEG_INLINE uint64_t eeg_check_stall(uint64_t from)
{
	uint64_t now = eeg_ticks();

	if (likely((int64_t)(now - from) < EEG_STALL_TICKS))
		return now;
	return eeg_overhead_end(from, EEG_OVERHEAD_WRITING);
}

/* Takes now any such fault that the next record would. */
EEG_INLINE uint64_t eeg_touch_pages(const struct eeg_appender *to)
{
	uint64_t before = eeg_ticks();

	*(volatile uint8_t *)to->next = 0;
	*(volatile uint8_t *)(to->next + EEG_OPENING_MAX) = 0;
	*(volatile uint32_t *)&to->block->calls = 0;
	return eeg_check_stall(before);
}

void eeg_overhead_disinherit(void);

#endif
