/* SPDX-License-Identifier: Apache-2.0 */
/*
 * On x86-64 such a function begins
 *
 *   push %rbp;  mov %rsp, %rbp;  push ...;  sub $size, %rsp
 *
 * so its frame is at least that large. Its return address lies just above the
 * frame pointer, and follows a call. Further up, past what alloca() took, old
 * return addresses abound, so only a call of this very function will do.
 */
#include "tools/record/frame_pointer.h"

#include <dwarf.h>
#include <string.h>

#define WORD sizeof(uint64_t)
#define ROWS_MAX 64
#define PROLOGUE_BYTES 64
#define CALL_BYTES 7
/* Of arguments that it has pushed for its callee. */
#define PUSHED_MAX (4 * WORD)
#define ENDBR_BYTES 4
#define DWARF_RSP 7

/* The row of the unwind table that the first push begins. */
static bool find_prologue(struct eeg_mapped_binary *binary, uint64_t offset,
			  Dwarf_Addr *start, Dwarf_Addr *end)
{
	for (int i = 0; i < ROWS_MAX; i++, offset = *start - 1) {
		Dwarf_Frame *rule = eeg_rule_at(binary, offset);
		Dwarf_Op *steps;
		size_t count;

		if (!rule || dwarf_frame_info(rule, start, end, NULL) < 0 ||
		    dwarf_frame_cfa(rule, &steps, &count) || !count)
			return false;
		if (steps->number == DWARF_RSP && steps->number2 == 2 * WORD)
			return true;
	}
	return false;
}

static uint64_t saved_bytes(Dwarf_Frame *rule)
{
	static const int callee_saved[] = { 3, 12, 13, 14, 15 };
	uint64_t bytes = 0;

	for (size_t i = 0; i < EEG_COUNT_OF(callee_saved); i++) {
		Dwarf_Op room[3], *steps;
		size_t count;

		if (!dwarf_frame_register(rule, callee_saved[i], room, &steps,
					  &count) &&
		    count)
			bytes += WORD;
	}
	return bytes;
}

static uint64_t subtracted_bytes(const uint8_t *code)
{
	uint32_t size;

	for (size_t i = 0; code && i + CALL_BYTES <= PROLOGUE_BYTES; i++) {
		memcpy(&size, code + i + 3, sizeof(size));
		if (!memcmp(code + i, "\x48\x83\xec", 3))
			return size & INT8_MAX;
		if (!memcmp(code + i, "\x48\x81\xec", 3))
			return size;
		/* add $-128, %rsp */
		if (!memcmp(code + i, "\x48\x83\xc4\x80", 4))
			return 128;
	}
	return 0;
}

/* sub %reg, %rsp */
static bool calls_alloca(const uint8_t *code, uint64_t size)
{
	for (uint64_t i = 0; code && i + 3 <= size; i++)
		if ((code[i] & 0xfb) == 0x48 && code[i + 1] == 0x29 &&
		    (code[i + 2] & 0xc7) == 0xc4)
			return true;
	return false;
}

/* With `callee` 0, any call counts. */
static bool follows_call(const eeg_code_map *map, uint64_t address,
			 uint64_t callee)
{
	const struct eeg_code *code = eeg_code_at(map, address - 1);
	const uint8_t *call =
		code ? eeg_bytes_at(code->binary,
				    address - code->base - CALL_BYTES,
				    CALL_BYTES) :
		       NULL;
	int32_t distance;

	if (!call)
		return false;
	memcpy(&distance, call + CALL_BYTES - sizeof(distance),
	       sizeof(distance));
	if (call[2] == 0xe8 &&
	    (!callee || callee - (address + (uint64_t)distance) <= ENDBR_BYTES))
		return true;
	for (int i = 0; !callee && i + 1 < CALL_BYTES; i++)
		if (call[i] == 0xff && (call[i + 1] & 0x38) == 0x10)
			return true;
	return false;
}

bool eeg_find_frame_pointer(const eeg_code_map *map, uint64_t address,
			    struct eeg_cursor stack, uint64_t *distance)
{
	const struct eeg_code *code = eeg_code_at(map, address);
	uint64_t offset = address - code->base, least, word;
	Dwarf_Addr start, end;
	bool has_grown;

	if (!find_prologue(code->binary, offset, &start, &end))
		return false;
	least = saved_bytes(eeg_rule_at(code->binary, offset)) +
		subtracted_bytes(
			eeg_bytes_at(code->binary, end, PROLOGUE_BYTES));
	has_grown = offset > end &&
		    calls_alloca(eeg_bytes_at(code->binary, end, offset - end),
				 offset - end);
	for (int is_exact = 1; is_exact >= 0; is_exact--) {
		for (*distance = least;
		     *distance + 2 * WORD <= stack.left &&
		     (is_exact || *distance <= least + PUSHED_MAX);
		     *distance += WORD) {
			memcpy(&word, stack.next + *distance + WORD, WORD);
			if (follows_call(map, word,
					 is_exact && (has_grown ||
						      *distance > least) ?
						 code->base + start - 1 :
						 0))
				return true;
		}
	}
	return false;
}
