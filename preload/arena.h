/* SPDX-License-Identifier: Apache-2.0 */
/* Memory without malloc() or a lock, for any thread or signal handler. */
#ifndef EEG_PRELOAD_ARENA_H
#define EEG_PRELOAD_ARENA_H

#include "preload/sys.h"

#define EEG_ARENA_ITEM_MAX (64 << 10)

/* Zeroed, and never freed. NULL if there is no memory. */
void *eeg_arena_take(size_t size);

/* Items that come and go. Set the first two fields, and zero the rest. */
struct eeg_pool {
	uint32_t item_size; /* a multiple of 8 */
	uint32_t capacity;
	uint8_t *items; /* mapped on first use */
	uint32_t used;
	uint64_t free; /* a count of changes, above the first free number */
};

/* Returns an item's number, from 1; 0 if there is none. */
uint32_t eeg_pool_take(struct eeg_pool *pool);
void eeg_pool_give(struct eeg_pool *pool, uint32_t number);

/* NULL if that item was never handed out. Giving overwrites its first word. */
void *eeg_pool_item(const struct eeg_pool *pool, uint64_t number);

#endif
