/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/ring.h"

#include <string.h>

#include "preload/file.h"
#include "preload/lease.h"
#include "preload/memory.h"
#include "preload/settings.h"
#include "preload/state.h"

#define SIZE_BITS 4
/* Each thread holds a block, so a small file needs small ones. */
#define BLOCKS_IN_LIMIT 1024
#define BLOCKS_IN_FILE 32

static struct {
	uint32_t *sealed; /* a queue, oldest first: each a page, and a length */
	uint64_t room;	  /* of that, in bytes */
	uint64_t given;
	uint64_t taken;
	uint64_t kept_bytes;
	uint64_t reused_until_wall_ns;
	/* The blocks in the header. */
	bool first_events_are_taken, first_definitions_are_taken;
	bool first_events_are_sealed;
} ring;

static uint64_t queue_length(void)
{
	return eeg_settings.max_size / EEG_PAGE;
}

void eeg_ring_disinherit(void)
{
	bool is_kept = ring.sealed && eeg_is_attached && !eeg_sandboxed &&
		       eeg_settings.keep_last &&
		       ring.room >= queue_length() * sizeof(*ring.sealed);

	if (is_kept)
		eeg_release_pages(ring.sealed, (uint32_t)ring.room);
	ring = (__typeof__(ring)){ .sealed = is_kept ? ring.sealed : NULL,
				   .room = ring.room };
}

bool eeg_ring_prepare(void)
{
	if (eeg_settings.keep_last && !eeg_load(&ring.sealed)) {
		ring.room = queue_length() * sizeof(*ring.sealed);
		eeg_replace(&ring.sealed, NULL, eeg_take_memory(ring.room));
	}
	return eeg_load(&ring.sealed);
}

void eeg_ring_give(struct eeg_extent extent)
{
	uint32_t entry = (uint32_t)(extent.offset / EEG_PAGE) << SIZE_BITS |
			 extent.size / EEG_PAGE;

	if (extent.offset < EEG_PAGE) {
		eeg_store(&ring.first_events_are_sealed, true);
		return;
	}
	if (!eeg_ring_prepare())
		return;
	/* A slot is still full if its taker came before its giver. */
	while (entry)
		entry = eeg_swap(
			&ring.sealed[eeg_add(&ring.given, 1) % queue_length()],
			entry);
}

static bool has_sealed(void)
{
	return eeg_load(&ring.taken) < eeg_load(&ring.given);
}

static struct eeg_extent take_oldest(void)
{
	uint32_t entry = 0;

	while (!entry) {
		uint64_t index = eeg_load(&ring.taken);

		if (index >= eeg_load(&ring.given))
			break;
		if (eeg_replace(&ring.taken, index, index + 1))
			entry = eeg_swap(&ring.sealed[index % queue_length()],
					 0);
	}
	return (struct eeg_extent){ (uint64_t)(entry >> SIZE_BITS) * EEG_PAGE,
				    entry % (1 << SIZE_BITS) * EEG_PAGE };
}

static void discard(struct eeg_block_header *block)
{
	eeg_add(&eeg_header.overwritten_calls, eeg_larger(block->calls, 1));
	eeg_raise_to(&eeg_header.overwritten_until_ticks, block->last_ticks);
	eeg_raise_to(&ring.reused_until_wall_ns, block->anchor.wall_ns);
	eeg_announce(&block->magic, 0);
}

static struct eeg_extent reuse(struct eeg_shortage *shortage)
{
	struct eeg_extent extent = take_oldest();

	if (!extent.offset)
		return extent;
	if (!eeg_file_reuse(eeg_file_at(extent.offset), extent.size,
			    shortage)) {
		eeg_process_stop(shortage->reason, shortage->error);
		return (struct eeg_extent){ 0 };
	}
	/* It is too small to reuse, but a stream must have no gap. */
	if (eeg_swap(&ring.first_events_are_sealed, false)) {
		discard(eeg_file_at(EEG_FIRST_EVENTS));
		memset(eeg_file_at(EEG_FIRST_EVENTS), 0,
		       sizeof(struct eeg_block_header));
	}
	discard(eeg_file_at(extent.offset));
	return extent;
}

/* Files that ended before our oldest block began go before it does. */
static uint64_t worth(void)
{
	return has_sealed() ? eeg_larger(eeg_load(&ring.reused_until_wall_ns),
					 eeg_self.anchors[0].wall_ns) :
			      UINT64_MAX;
}

static struct eeg_extent take(uint32_t size, bool may_reuse,
			      struct eeg_shortage *shortage)
{
	uint64_t offset = eeg_file_allocate(size, worth(), shortage);

	if (!offset && size > EEG_PAGE && !has_sealed())
		offset = eeg_file_allocate(size = EEG_PAGE, worth(), shortage);
	if (offset)
		return (struct eeg_extent){ offset, size };
	if (!eeg_file_is_intact())
		return (struct eeg_extent){ 0 };
	eeg_header.full_reason = shortage->reason;
	eeg_header.full_errno = (uint32_t)shortage->error;
	return may_reuse ? reuse(shortage) : (struct eeg_extent){ 0 };
}

static struct eeg_extent take_from_header(uint64_t offset, size_t least,
					  bool *is_taken)
{
	uint32_t size = (uint32_t)(eeg_place_after(offset) - offset);

	return sizeof(struct eeg_block_header) + least <= size &&
			       !eeg_swap(is_taken, true) ?
		       (struct eeg_extent){ offset, size } :
		       (struct eeg_extent){ 0 };
}

struct eeg_extent eeg_ring_take_for_events(uint32_t sequence, size_t least)
{
	uint64_t most = eeg_smaller(eeg_settings.max_size / BLOCKS_IN_LIMIT,
				    eeg_file_used() / BLOCKS_IN_FILE);
	struct eeg_shortage shortage;
	struct eeg_extent extent = { 0 };
	uint32_t size = EEG_PAGE;

	if (!sequence)
		extent = take_from_header(EEG_FIRST_EVENTS, least,
					  &ring.first_events_are_taken);
	if (extent.offset)
		return extent;
	/* Most threads record little, so they start with little. */
	for (; sequence && size < EEG_BLOCK_MAX && 2 * size <= most; sequence--)
		size *= 2;
	extent = take(size, true, &shortage);
	/* Else every block is in some thread's hands, and one may come free. */
	if (!extent.offset && !eeg_settings.keep_last)
		eeg_process_stop(shortage.reason, shortage.error);
	return extent;
}

struct eeg_extent eeg_ring_take_for_good(enum eeg_block_type type, size_t least)
{
	uint64_t kept = eeg_load(&ring.kept_bytes);
	struct eeg_extent extent = { 0 };
	struct eeg_shortage shortage;

	if (type == EEG_BLOCK_DEFINITIONS)
		extent = take_from_header(EEG_FIRST_DEFINITIONS, least,
					  &ring.first_definitions_are_taken);
	if (extent.offset)
		return extent;
	/* Half of the file stays for events. */
	if (!eeg_settings.keep_last || kept < eeg_settings.max_size / 2)
		extent = take(EEG_PAGE, kept < eeg_file_used() / 2, &shortage);
	eeg_add(&ring.kept_bytes, extent.size);
	return extent;
}
