/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/import/live/tail.h"

#include <string.h>
#include <sys/stat.h>

#include "format/checksum.h"
#include "tools/base/files.h"

#define UNANNOUNCED_MAX 256
#define OLD_ANCHORS_MAX 4096

static void add_block(struct eeg_tail *tail,
		      const struct eeg_block_header *header, uint64_t offset,
		      eeg_tail_blocks *events)
{
	struct eeg_tail_block block = { .offset = offset,
					.check = header->check,
					.stream = header->stream,
					.sequence = header->sequence,
					.ticks = header->base_ticks };
	eeg_tail_blocks *kept = header->type == EEG_BLOCK_COUNTERS ?
					&tail->counters :
					&tail->definitions;

	if (tail->keeps_anchors)
		eeg_ticks_add(&tail->all, &header->anchor);
	if (header->anchor.ticks > tail->newest.ticks)
		tail->newest = header->anchor;
	if (header->type == EEG_BLOCK_EVENTS) {
		if (events && header->sequence > eeg_map_get(&tail->sequences,
							     header->stream))
			eeg_list_add(events, block);
	} else if (header->type <= EEG_BLOCK_COUNTERS &&
		   !eeg_map_get(&tail->known, offset)) {
		eeg_map_put(&tail->known, offset, 1);
		eeg_list_add(kept, block);
	}
}

static uint64_t end_within_file(struct eeg_input_file *file, uint64_t end)
{
	struct stat info;

	return fstat(eeg_input_fd(file), &info) ?
		       0 :
		       EEG_MIN(end, (uint64_t)info.st_size);
}

/* Returns where it stopped. */
static uint64_t scan_range(struct eeg_tail *tail, struct eeg_input_file *file,
			   uint64_t offset, uint64_t end,
			   eeg_tail_blocks *events)
{
	struct eeg_block_header header;

	while (offset < end) {
		if (eeg_read_block_header(file, offset, &header)) {
			add_block(tail, &header, offset, events);
			offset += header.size;
			continue;
		}
		if (events && offset >= tail->scanned &&
		    tail->unannounced.count < UNANNOUNCED_MAX)
			eeg_list_add(&tail->unannounced, offset);
		offset = eeg_place_after(offset);
	}
	return offset;
}

/* A writer takes its block's place before it announces the block. */
static void try_again(struct eeg_tail *tail, struct eeg_input_file *file,
		      eeg_tail_blocks *events)
{
	struct eeg_block_header header;
	uint64_t covered = 0;
	size_t kept = 0;

	eeg_for_each(offset, &tail->unannounced) {
		if (*offset < covered)
			continue;
		if (eeg_read_block_header(file, *offset, &header)) {
			add_block(tail, &header, *offset, events);
			covered = *offset + header.size;
		}
		if (events && *offset >= covered)
			tail->unannounced.items[kept++] = *offset;
	}
	if (events)
		tail->unannounced.count = kept;
}

static int compare_blocks(const void *left, const void *right)
{
	const struct eeg_tail_block *a = left, *b = right;

	return a->stream != b->stream ? EEG_ORDER(a->stream, b->stream) :
					EEG_ORDER(a->sequence, b->sequence);
}

static void forget_old_anchors(struct eeg_tail *tail)
{
	struct eeg_tick_scale *all = &tail->all;

	eeg_ticks_finish(all);
	if (all->anchors.count <= OLD_ANCHORS_MAX)
		return;
	memmove(all->anchors.items,
		all->anchors.items + all->anchors.count - OLD_ANCHORS_MAX / 2,
		OLD_ANCHORS_MAX / 2 * sizeof(struct eeg_anchor));
	all->anchors.count = OLD_ANCHORS_MAX / 2;
}

void eeg_tail_scan(struct eeg_tail *tail, struct eeg_input_file *file,
		   const struct eeg_process_header *header)
{
	/* A flight recorder uses its old blocks again. */
	uint64_t start = EEG_MAX(header->overwritten_calls ? 0 : tail->scanned,
				 eeg_blocks_start(header));
	eeg_tail_blocks found = { 0 };
	bool is_first = !tail->scanned;
	size_t kept = 0;

	forget_old_anchors(tail);
	eeg_for_each(block, &tail->events)
		if (!block->is_done)
			tail->events.items[kept++] = *block;
	tail->events.count = kept;
	tail->scanned = scan_range(tail, file, start,
				   end_within_file(file, header->end), &found);
	try_again(tail, file, &found);
	eeg_list_sort(&found, compare_blocks);
	eeg_for_each(block, &found) {
		uint64_t latest = eeg_map_get(&tail->sequences, block->stream);

		if (block->sequence <= latest)
			continue;
		tail->missed_blocks +=
			is_first ? 0 : block->sequence - latest - 1;
		eeg_map_put(&tail->sequences, block->stream, block->sequence);
		eeg_list_add(&tail->events, *block);
	}
	eeg_list_sort(&tail->events, compare_blocks);
	eeg_list_free(&found);
}

void eeg_tail_scan_ahead(struct eeg_tail *tail, struct eeg_input_file *file)
{
	uint64_t end = 0;

	eeg_read_at(eeg_input_fd(file), &end, sizeof(end),
		    offsetof(struct eeg_process_header, end));
	if (tail->scanned)
		scan_range(tail, file, tail->scanned,
			   end_within_file(file, end), NULL);
	try_again(tail, file, NULL);
}

static bool is_still_there(struct eeg_input_file *file,
			   const struct eeg_tail_block *block,
			   struct eeg_block_header *header)
{
	return eeg_read_block_header(file, block->offset, header) &&
	       header->check == block->check && header->used >= block->taken;
}

size_t eeg_tail_read(struct eeg_tail *tail, struct eeg_input_file *file,
		     struct eeg_tail_block *block, eeg_bytes *bytes)
{
	struct eeg_block_header header, again;
	bool is_sound = is_still_there(file, block, &header);
	size_t size = is_sound ? header.used - block->taken : 0;
	uint8_t *out;

	if (is_sound && tail->sealed_only && !header.checksum &&
	    header.type == EEG_BLOCK_EVENTS)
		return 0;
	eeg_list_reserve(bytes, size + 1);
	out = bytes->items + bytes->count;
	if (size &&
	    eeg_read_at(eeg_input_fd(file), out, size,
			block->offset + sizeof(header) + block->taken) != size)
		is_sound = false;
	else if (size && !block->taken && header.checksum)
		is_sound = header.checksum ==
			   eeg_seal_of(&header, eeg_checksum(out, size));
	else if (size)
		is_sound = is_still_there(file, block, &again);
	block->is_done = !is_sound || header.checksum;
	tail->missed_blocks += !is_sound;
	size = is_sound ? size : 0;
	bytes->count += size;
	return size;
}

void eeg_tail_gather_anchors(struct eeg_tail *tail, struct eeg_input_file *file)
{
	struct eeg_anchor anchor;
	struct eeg_record record;

	eeg_for_each(block, &tail->events)
		for (struct eeg_record_decoder decoder =
			     eeg_tail_peek(tail, file, block);
		     eeg_decode_record(&decoder, &record);)
			if (record.type == EEG_RECORD_ANCHOR &&
			    eeg_decode_anchor(&record.fields, &anchor))
				eeg_ticks_add(&tail->all, &anchor);
}

struct eeg_record_decoder eeg_tail_peek(struct eeg_tail *tail,
					struct eeg_input_file *file,
					const struct eeg_tail_block *block)
{
	struct eeg_tail_block copy = *block;
	uint64_t missed = tail->missed_blocks;

	tail->peeked.count = 0;
	if (!copy.is_done)
		eeg_tail_read(tail, file, &copy, &tail->peeked);
	tail->missed_blocks = missed;
	return (struct eeg_record_decoder){
		.cur = eeg_cursor_over(tail->peeked.items, tail->peeked.count)
	};
}

void eeg_tail_free(struct eeg_tail *tail)
{
	eeg_list_free(&tail->events);
	eeg_list_free(&tail->all.anchors);
	eeg_list_free(&tail->peeked);
	eeg_list_free(&tail->definitions);
	eeg_list_free(&tail->counters);
	eeg_list_free(&tail->unannounced);
	eeg_map_free(&tail->sequences);
	eeg_map_free(&tail->known);
}
