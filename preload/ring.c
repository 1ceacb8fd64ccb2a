/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/ring.h"

#include "preload/process.h"
#include "preload/settings.h"

static struct {
	struct eeg_block_header **sealed; /* a queue, oldest first */
	uint64_t given;
	uint64_t taken;
	uint64_t event_bytes;
	uint64_t kept_bytes;
} ring;

void eeg_ring_disinherit(void)
{
	ring = (__typeof__(ring)){ 0 };
}

uint32_t eeg_ring_block_size(void)
{
	uint32_t size = EEG_PAGE;

	/* Each thread holds one, so a small file needs small blocks. */
	while (size < EEG_BLOCK_MAX && size < eeg_settings.max_size / 1024)
		size *= 2;
	return size;
}

static uint64_t queue_length(void)
{
	return eeg_settings.max_size / eeg_ring_block_size();
}

bool eeg_ring_spare(uint32_t size)
{
	return eeg_add(&ring.kept_bytes, size) < eeg_settings.max_size / 2;
}

void eeg_ring_give(struct eeg_block_header *block)
{
	if (!eeg_load(&ring.sealed))
		return;
	/* A slot is still full if its taker came before its giver. */
	while (block)
		block = eeg_swap(
			&ring.sealed[eeg_add(&ring.given, 1) % queue_length()],
			block);
}

static struct eeg_block_header *take_oldest(void)
{
	struct eeg_block_header *block = NULL;

	while (!block) {
		uint64_t index = eeg_load(&ring.taken);

		if (index >= eeg_load(&ring.given))
			return NULL;
		if (eeg_replace(&ring.taken, index, index + 1))
			block = eeg_swap(&ring.sealed[index % queue_length()],
					 NULL);
	}
	return block;
}

static void account_for(const struct eeg_block_header *block)
{
	uint64_t *until = &eeg_header.overwritten_until_ticks, old;

	eeg_add(&eeg_header.overwritten_calls, block->calls);
	do
		old = eeg_load(until);
	while (old < block->last_ticks &&
	       !eeg_replace(until, old, block->last_ticks));
}

static bool has_queue(void)
{
	size_t size = queue_length() * sizeof(void *);
	struct eeg_block_header **queue;

	if (eeg_load(&ring.sealed))
		return true;
	queue = eeg_map_memory(size);
	if (queue && !eeg_replace(&ring.sealed, NULL, queue))
		eeg_sys(SYS_munmap, queue, size);
	return queue;
}

struct eeg_block_header *eeg_ring_take(struct eeg_shortage *shortage)
{
	uint32_t size = eeg_ring_block_size();
	struct eeg_block_header *block = NULL;

	*shortage = (struct eeg_shortage){ EEG_STOP_MAX_SIZE, 0 };
	if (has_queue() && eeg_add(&ring.event_bytes, size) + size <=
				   eeg_settings.max_size / 4 * 3)
		block = eeg_file_allocate(size, shortage);
	if (block)
		return block;
	block = take_oldest();
	if (!block)
		return NULL;
	if (!eeg_sandboxed && !eeg_file_back(block, size)) {
		shortage->reason = EEG_STOP_DISK_FULL;
		return NULL;
	}
	account_for(block);
	eeg_announce(&block->magic, 0);
	return block;
}
