/* SPDX-License-Identifier: Apache-2.0 */
/* A min-heap for merging sorted streams: the top is changed in place. */
#ifndef EEG_TOOLS_BASE_HEAP_H
#define EEG_TOOLS_BASE_HEAP_H

#include <stdbool.h>
#include <stdint.h>

#include "tools/base/list.h"

struct eeg_heap_item {
	int64_t key;
	uint64_t tie;
	void *owner;
};

typedef EEG_LIST(struct eeg_heap_item) eeg_heap;

static inline bool eeg_heap_before(const struct eeg_heap_item *a,
				   const struct eeg_heap_item *b)
{
	/* Without a branch, which could not be predicted. */
	return (a->key < b->key) | ((a->key == b->key) & (a->tie < b->tie));
}

/* Restores the order after the top's key has changed. */
static inline void eeg_heap_settle(eeg_heap *heap)
{
	struct eeg_heap_item *items = heap->items, moving;
	size_t at = 0;

	if (heap->count < 2)
		return;
	moving = items[0];
	for (size_t child = 1; child < heap->count; child = 2 * at + 1) {
		child += child + 1 < heap->count &&
			 eeg_heap_before(&items[child + 1], &items[child]);
		if (!eeg_heap_before(&items[child], &moving))
			break;
		items[at] = items[child];
		at = child;
	}
	items[at] = moving;
}

static inline void eeg_heap_pop(eeg_heap *heap)
{
	heap->items[0] = heap->items[--heap->count];
	eeg_heap_settle(heap);
}

static inline void eeg_heap_push(eeg_heap *heap, struct eeg_heap_item item)
{
	size_t at = heap->count;

	eeg_list_add(heap, item);
	for (; at && eeg_heap_before(&item, &heap->items[(at - 1) / 2]);
	     at = (at - 1) / 2)
		heap->items[at] = heap->items[(at - 1) / 2];
	heap->items[at] = item;
}

#endif
