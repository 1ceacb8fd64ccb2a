/* SPDX-License-Identifier: Apache-2.0 */
#include "hooks/runtimes/node/code.h"

#include "hooks/runtimes/node/functions.h"
#include "hooks/runtimes/node/objects.h"

#define v8 eeg_v8
#define WORD sizeof(uintptr_t)
/* The heap is in aligned chunks, and code is aligned within them. */
#define CHUNK (256 << 10)
#define CODE_ALIGNMENT 16
/* The maps of V8's own objects are made together, and never move. */
#define MAPS_SPREAD (256 << 10)
#define HEADER_MAX 256
#define CODE_FIELDS_MAX 8
#define INLINED_MAX 64
#define INLINING_BYTES 16
/* These four widen the operands of the next bytecode: twice, then four times.
 */
#define PREFIXES 4

static uintptr_t header_before(struct eeg_pages *pages, uintptr_t address,
			       uintptr_t some_map)
{
	int wanted = v8.stream_type < 0 ? v8.code_type : v8.stream_type;

	for (uintptr_t at = address & -(uintptr_t)CODE_ALIGNMENT;
	     at % CHUNK && eeg_is_there(pages, at, WORD);
	     at -= CODE_ALIGNMENT) {
		uintptr_t map = *(const uintptr_t *)at;

		if (map - some_map + MAPS_SPREAD < 2 * MAPS_SPREAD &&
		    eeg_v8_type(pages, at + 1) == wanted)
			return at + 1;
	}
	return 0;
}

/* From V8 11, the instructions lead to a Code that is elsewhere, and that back
 * to their start. */
static uintptr_t code_of(struct eeg_pages *pages, uintptr_t header,
			 uintptr_t *start)
{
	uintptr_t code = eeg_v8_field(pages, header, WORD);

	if (v8.stream_type < 0) {
		*start = header - 1 + (uintptr_t)v8.code_start;
		return header;
	}
	for (size_t i = 1;
	     i < CODE_FIELDS_MAX && eeg_v8_type(pages, code) == v8.code_type;
	     i++) {
		*start = eeg_v8_field(pages, code, (intptr_t)(i * WORD));
		if (*start > header && *start - header < HEADER_MAX)
			return code;
	}
	return *start = 0;
}

bool eeg_v8_find_code(struct eeg_pages *pages, uintptr_t address,
		      uintptr_t some_map, struct eeg_v8_code *code)
{
	uintptr_t header = header_before(pages, address, some_map), object,
		  data;
	intptr_t first = v8.code_wrapper ? WORD : 2 * WORD;

	*code = (struct eeg_v8_code){ .header = header };
	if (!header || !(object = code_of(pages, header, &code->start)))
		return false;
	data = eeg_v8_field(pages, object, first);
	code->table = eeg_v8_field(pages, object, first + (intptr_t)WORD);
	if (eeg_v8_type(pages, data) == v8.bytecode_type) {
		code->bytecode = data;
		return true;
	}
	object = eeg_v8_item(pages, data, v8.outermost);
	if (eeg_v8_type(pages, object) == v8.wrapper_type)
		object = eeg_v8_field(pages, object, WORD);
	if (eeg_v8_type(pages, object) == v8.shared_type) {
		code->shared = object;
		code->inlinings = eeg_v8_item(pages, data, v8.inlinings);
		code->literals = eeg_v8_item(pages, data, v8.literals);
	}
	return true;
}

static uint64_t take_unsigned(struct eeg_v8_bytes *bytes)
{
	uint64_t number = 0;

	for (unsigned shift = 0; bytes->next < bytes->end && shift < 64;
	     shift += 7) {
		number |= (uint64_t)(*bytes->next & 0x7f) << shift;
		if (!(*bytes->next++ & 0x80))
			break;
	}
	return number;
}

static int64_t take_signed(struct eeg_v8_bytes *bytes)
{
	uint64_t number = take_unsigned(bytes);

	return (int64_t)(number >> 1 ^ -(number & 1));
}

/* Each entry has the steps of an offset, with some flags, and of a place. */
static uint64_t place_at(struct eeg_pages *pages, uintptr_t table,
			 uint64_t wanted)
{
	struct eeg_v8_bytes bytes = eeg_v8_bytes(pages, table);
	uint64_t offset = 0, place = 0;

	while (bytes.next < bytes.end) {
		offset += take_unsigned(&bytes) >> (v8.version < 14 ? 1 : 2);
		if (offset > wanted)
			break;
		place += (uint64_t)take_signed(&bytes);
	}
	return place;
}

/* A place has a bit for not being in JavaScript, and these two, plus one. */
static int32_t position_of(uint64_t place)
{
	return place & 1 ? -1 : (int32_t)(place >> 1 & ((1 << 30) - 1)) - 1;
}

static int32_t inlining_of(uint64_t place)
{
	return (int32_t)(place >> 31 & UINT16_MAX) - 1;
}

int32_t eeg_v8_bytecode_position(struct eeg_pages *pages, uintptr_t bytecode,
				 int32_t offset)
{
	intptr_t table = v8.bytecode_wrapper ?
				 v8.bytecode_wrapper + (intptr_t)WORD :
				 4 * (intptr_t)WORD;

	return offset < 0 ? -1 :
			    position_of(place_at(
				    pages, eeg_v8_field(pages, bytecode, table),
				    (uint64_t)offset));
}

/* Its table has the size of its prologue, and of each bytecode's instructions.
 */
int32_t eeg_v8_baseline_position(struct eeg_pages *pages,
				 const struct eeg_v8_code *code,
				 uintptr_t address)
{
	struct eeg_v8_bytes table = eeg_v8_bytes(pages, code->table);
	const uint8_t *bytecodes =
		(const uint8_t *)(code->bytecode - 1 +
				  (uintptr_t)v8.bytecode_start);
	uint32_t length = eeg_v8_length(pages, code->bytecode);
	uintptr_t end = code->start + take_unsigned(&table);

	if (!v8.sizes || address < end ||
	    !eeg_is_there(pages, (uintptr_t)bytecodes, length))
		return -1;
	for (uint32_t at = 0; at + 1 < length && table.next < table.end;) {
		size_t width =
			bytecodes[at] < PREFIXES ? 1 + bytecodes[at] % 2 : 0;
		uint8_t bytecode = bytecodes[at + !!width];

		end += take_unsigned(&table);
		if (address < end)
			return eeg_v8_bytecode_position(pages, code->bytecode,
							(int32_t)at);
		if (bytecode >= v8.bytecodes)
			break;
		at += !!width + v8.sizes[width * v8.bytecodes + bytecode];
	}
	return eeg_v8_bytecode_position(pages, code->bytecode, (int32_t)length);
}

/* An inlining has the place of its call, and its function among the literals.
 */
bool eeg_v8_add_optimised(struct eeg_unwinding *walk,
			  const struct eeg_v8_code *code)
{
	struct eeg_pages *pages = &walk->pages;
	struct eeg_v8_bytes all = eeg_v8_bytes(pages, code->inlinings);
	uint64_t place =
		place_at(pages, code->table, walk->address - code->start);

	for (int i = 0; inlining_of(place) >= 0; i++) {
		uintptr_t inlining =
			(uintptr_t)all.next +
			(size_t)inlining_of(place) * INLINING_BYTES;
		int32_t literal = eeg_peek_int(pages, inlining + sizeof(place));

		if (i == INLINED_MAX ||
		    inlining + INLINING_BYTES > (uintptr_t)all.end ||
		    !eeg_node_add_function(
			    walk,
			    literal < 0 ?
				    code->shared :
				    eeg_v8_item(pages, code->literals, literal),
			    position_of(place)))
			return false;
		place = eeg_peek_word(pages, inlining);
	}
	return eeg_node_add_function(walk, code->shared, position_of(place));
}
