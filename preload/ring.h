/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Where blocks come from. The first two are in the file's header, and while the
 * file can grow the rest are new. After that,
 * unless EEG_KEEP=first, the event block that was sealed longest ago is reused,
 * at whatever size it has. Other blocks are never overwritten.
 */
#ifndef EEG_PRELOAD_RING_H
#define EEG_PRELOAD_RING_H

#include "preload/sys.h"

struct eeg_extent {
	uint64_t offset; /* in the file; 0 if there is no block */
	uint32_t size;
};

/* For a writer's nth block, with room for `least` bytes of records. Stops the
 * recording if that is what none means. */
struct eeg_extent eeg_ring_take_for_events(uint32_t sequence, size_t least);

/* For definitions or counters. Its bytes need not be zero. */
struct eeg_extent eeg_ring_take_for_good(enum eeg_block_type type,
					 size_t least);

/* Offers a sealed event block for reuse. */
void eeg_ring_give(struct eeg_extent extent);

/* Gets its memory now, before system calls are forbidden. */
bool eeg_ring_prepare(void);

void eeg_ring_disinherit(void);

#endif
