/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/arena.h"

#include "preload/memory.h"

#define CHUNK_BYTES (128 << 10)
#define ALIGNMENT 16

static struct chunk {
	size_t used;
} * current;

void *eeg_arena_take(size_t size)
{
	size = (size + ALIGNMENT - 1) & -(size_t)ALIGNMENT;
	for (;;) {
		struct chunk *chunk = eeg_load(&current), *fresh;
		size_t at = chunk ? eeg_add(&chunk->used, size) : CHUNK_BYTES;

		if (at + size <= CHUNK_BYTES)
			return (char *)chunk + at;
		fresh = eeg_take_memory(CHUNK_BYTES);
		if (!fresh)
			return NULL;
		fresh->used = ALIGNMENT;
		eeg_replace(&current, chunk, fresh);
	}
}

void *eeg_pool_item(const struct eeg_pool *pool, uint64_t number)
{
	if (!number || number > eeg_load(&pool->used))
		return NULL;
	return pool->items + (number - 1) * pool->item_size;
}

static uint32_t take_unused(struct eeg_pool *pool)
{
	size_t size = (size_t)pool->item_size * pool->capacity;
	uint32_t used;

	if (!eeg_load(&pool->items)) {
		uint8_t *items = eeg_take_memory(size);

		if (!items)
			return 0;
		eeg_replace(&pool->items, NULL, items);
	}
	do
		used = eeg_load(&pool->used);
	while (used < pool->capacity &&
	       !eeg_replace(&pool->used, used, used + 1));
	return used < pool->capacity ? used + 1 : 0;
}

/* Counting changes tells a list that came back to the same head from the old.
 */
static uint64_t new_head(uint64_t old, uint32_t number)
{
	return ((old >> 32) + 1) << 32 | number;
}

uint32_t eeg_pool_take(struct eeg_pool *pool)
{
	for (;;) {
		uint64_t head = eeg_load(&pool->free);
		const uint32_t *link = eeg_pool_item(pool, (uint32_t)head);

		if (!link)
			return take_unused(pool);
		if (eeg_replace(&pool->free, head,
				new_head(head, eeg_load(link))))
			return (uint32_t)head;
	}
}

void eeg_pool_give(struct eeg_pool *pool, uint32_t number)
{
	uint32_t *link = eeg_pool_item(pool, number);
	uint64_t head;

	do {
		head = eeg_load(&pool->free);
		eeg_store(link, (uint32_t)head);
	} while (!eeg_replace(&pool->free, head, new_head(head, number)));
}
