/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The flight recorder (EEG_KEEP=last). Event blocks are all of one size, and
 * once they fill their share of the file, the one sealed longest ago is
 * reused. Other blocks are never overwritten.
 */
#ifndef EEG_PRELOAD_RING_H
#define EEG_PRELOAD_RING_H

#include "preload/file.h"

uint32_t eeg_ring_block_size(void);

/* A fresh block or, failing that, a recycled one; NULL if there is neither. */
struct eeg_block_header *eeg_ring_take(struct eeg_shortage *shortage);

/* Offers a sealed block for reuse. */
void eeg_ring_give(struct eeg_block_header *block);

/* Whether a block that is kept for ever may be added. */
bool eeg_ring_spare(uint32_t size);

void eeg_ring_disinherit(void);

#endif
