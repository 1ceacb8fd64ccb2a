/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Finding the jumps that would land inside a patch. Each search may see one
 * that is not there, which costs a probe; to miss one would cost the program.
 */
#include <string.h>

#include "preload/arch/x86_64_probe.h"
#include "preload/probe/patch.h"
#include "preload/protect.h"

/* How far a jump with a one-byte distance can be from its target. */
#define SHORT_REACH 130
#define TABLE_ENTRIES_MAX 4096

struct search {
	struct eeg_patch *patches;
	size_t count;
	const struct eeg_elf_image *image;
};

/* The patch, not yet refused, that would replace this byte. */
static struct eeg_patch *patch_over(const struct search *search,
				    uintptr_t target)
{
	struct eeg_patch *low = search->patches, *high = low + search->count;

	if (target < low->address ||
	    target >= high[-1].address + high[-1].displaced)
		return NULL;
	while (high - low > 1) {
		struct eeg_patch *middle = low + (high - low) / 2;

		*(middle->address <= target ? &low : &high) = middle;
	}
	return low->refusal || target >= low->address + low->displaced ? NULL :
									 low;
}

static void note_jump(const struct search *search, uintptr_t from,
		      uintptr_t target, bool is_call)
{
	struct eeg_patch *patch = patch_over(search, target);

	if (!patch)
		return;
	if (target > patch->address)
		patch->refusal =
			"code jumps into the bytes that the patch would "
			"replace";
	else if (!is_call && from - patch->address < patch->size)
		patch->refusal = "it loops back to its first instruction";
}

static int32_t distance_at(const uint8_t *field)
{
	int32_t distance;

	__builtin_memcpy(&distance, field, sizeof(distance));
	return distance;
}

/* Whether decoding from `from` finds `address` within some other instruction.
 */
static bool is_mid_instruction(uintptr_t from, uintptr_t address,
			       uintptr_t limit)
{
	const cs_insn *instruction = NULL;

	while (from && from < address &&
	       (instruction = eeg_decode_instruction(from, limit)))
		from += instruction->size;
	return instruction && from > address && !eeg_branch_target(instruction);
}

/*
 * Bytes that look like a jump are few, so only those are decoded. They are put
 * down to chance if they neither are an instruction nor lead to one.
 */
static void find_long_jumps(const struct search *search,
			    const ElfW(Phdr) * segment)
{
	uintptr_t start = search->image->base + segment->p_vaddr,
		  end = start + segment->p_filesz;

	for (uintptr_t from = start + 1; from + EEG_JUMP_BYTES <= end; from++) {
		const uint8_t *at = (const uint8_t *)from;
		const struct eeg_patch *patch;
		uintptr_t target, function;

		if ((*at & 0xfe) != 0xe8 &&
		    ((*at & 0xf0) != 0x80 || at[-1] != 0x0f))
			continue;
		target = from + EEG_JUMP_BYTES +
			 (uintptr_t)(intptr_t)distance_at(at + 1);
		patch = patch_over(search, target);
		if (!patch)
			continue;
		if (is_mid_instruction(patch->address, target,
				       patch->address + patch->displaced)) {
			function = eeg_elf_functions_around(search->image, from)
					   .before;
			if (function >= start &&
			    is_mid_instruction(function, from, end))
				continue;
		}
		note_jump(search, from, target, *at == 0xe8);
	}
}

/* For code that cannot be decoded. */
static void guess_short_jumps(const struct search *search, uintptr_t from,
			      uintptr_t to)
{
	for (const int8_t *at = (const int8_t *)from; (uintptr_t)at + 1 < to;
	     at++) {
		uint8_t opcode = (uint8_t)*at;

		if ((opcode & 0xf0) == 0x70 || (opcode & 0xfc) == 0xe0 ||
		    opcode == 0xeb)
			note_jump(search, (uintptr_t)at,
				  (uintptr_t)(at + 2 + at[1]), false);
	}
}

/* A switch jumps through offsets from its table, or through addresses. */
static void follow_table(const struct search *search, uintptr_t from,
			 uintptr_t table, size_t width)
{
	const ElfW(Phdr) *code = eeg_segment_at(search->image, from, 1);

	for (uintptr_t entry = table;
	     entry < table + TABLE_ENTRIES_MAX * width &&
	     eeg_segment_at(search->image, entry, width);
	     entry += width) {
		uintptr_t target = table + (uintptr_t)(intptr_t)distance_at(
						   (const uint8_t *)entry);

		if (width == sizeof(target))
			__builtin_memcpy(&target, (const void *)entry,
					 sizeof(target));
		if (eeg_segment_at(search->image, target, 1) != code)
			return;
		/* Pointers to whole functions are no jumps. */
		note_jump(search, from, target, true);
	}
}

static void examine(const struct search *search, const cs_insn *instruction,
		    bool follow_tables)
{
	const x86_op_mem *memory = eeg_memory_operand(instruction);
	uintptr_t from = instruction->address,
		  target = eeg_branch_target(instruction);

	if (target)
		note_jump(search, from, target,
			  instruction->id == X86_INS_CALL);
	if (!follow_tables || !memory)
		return;
	if (memory->base == X86_REG_RIP && instruction->id == X86_INS_LEA) {
		target = from + instruction->size + (uintptr_t)memory->disp;
		note_jump(search, from, target, true);
		follow_table(search, from, target, sizeof(int32_t));
		follow_table(search, from, target, sizeof(uintptr_t));
	} else if (memory->base == X86_REG_INVALID &&
		   memory->scale == sizeof(uintptr_t)) {
		follow_table(search, from, (uintptr_t)memory->disp,
			     sizeof(uintptr_t));
	}
}

/* Returns how far it got, which may be past `to`. */
static uintptr_t decode_range(const struct search *search, uintptr_t from,
			      uintptr_t to, uintptr_t limit, bool follow_tables)
{
	const cs_insn *instruction;

	while (from < to &&
	       (instruction = eeg_decode_instruction(from, limit))) {
		examine(search, instruction, follow_tables);
		from += instruction->size;
	}
	return from;
}

static uintptr_t greater(uintptr_t a, uintptr_t b)
{
	return a > b ? a : b;
}

static uintptr_t lesser(uintptr_t a, uintptr_t b)
{
	return a < b ? a : b;
}

/* Decoding starts afresh at each function that the unwind tables know. */
static void find_near_jumps(const struct search *search,
			    const struct eeg_patch *patch)
{
	const ElfW(Phdr) *segment =
		eeg_segment_at(search->image, patch->address, 1);
	uintptr_t start = search->image->base + segment->p_vaddr,
		  end = start + segment->p_memsz;
	uintptr_t low = greater(patch->address - SHORT_REACH, start);
	uintptr_t high =
		lesser(patch->address + patch->displaced + SHORT_REACH, end);
	uintptr_t own_end = patch->address + patch->size;

	guess_short_jumps(
		search,
		decode_range(search, patch->address, own_end, end, true),
		lesser(own_end, high));
	for (uintptr_t at = low; at < high;) {
		struct eeg_neighbours around =
			eeg_elf_functions_around(search->image, at);
		uintptr_t to =
			lesser(around.after ? around.after : high,
			       at < patch->address ? patch->address : high);
		uintptr_t from = at >= own_end ?
					 greater(around.before, own_end) :
					 around.before;

		if (at >= patch->address && at < own_end) {
			at = own_end;
			continue;
		}
		if (from >= start)
			at = greater(
				at, decode_range(search, from, to, end, false));
		guess_short_jumps(search, at, to);
		at = to;
	}
}

void eeg_arch_check_jumps(struct eeg_patch *patches, size_t count,
			  const struct eeg_elf_image *image)
{
	for (unsigned i = 0; i < image->header_count; i++)
		if (image->headers[i].p_type == PT_LOAD &&
		    (image->headers[i].p_flags & PF_X))
			find_long_jumps(
				&(struct search){ patches, count, image },
				&image->headers[i]);
	for (struct eeg_patch *patch = patches; patch < patches + count;
	     patch++) {
		if (patch > patches && !patch[-1].refusal &&
		    patch[-1].address + patch[-1].displaced > patch->address)
			patch[-1].refusal = "another function begins within "
					    "its first bytes";
		if (!patch->refusal)
			find_near_jumps(&(struct search){ patch, 1, image },
					patch);
	}
}
