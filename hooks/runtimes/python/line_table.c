/* SPDX-License-Identifier: Apache-2.0 */
/*
 * From an instruction to its line. PyCode_Addr2Line() may take a lock, which a
 * sample must not. Objects/lnotab_notes.txt and InternalDocs/code_objects.md in
 * CPython's source have the two encodings.
 */
#include "hooks/runtimes/python/line_table.h"

#include <stdbool.h>

#include "hooks/runtimes/python/layouts.h"

enum form {
	ONE_LINE = 10, /* and the next two: the line's step is above this */
	NO_COLUMNS = 13,
	LONG_FORM = 14,
	NO_LINE = 15,
};

static int32_t signed_at(const uint8_t *at, const uint8_t *end)
{
	uint32_t number = 0;

	for (unsigned shift = 0; at < end && shift < 32; shift += 6) {
		number |= (uint32_t)(*at & 63) << shift;
		if (!(*at++ & 64))
			break;
	}
	return number & 1 ? -(int32_t)(number >> 1) : (int32_t)(number >> 1);
}

/* Only an entry's first byte has the top bit. It has the form, and how many
 * instructions it covers. */
static uint32_t by_locations(const uint8_t *at, const uint8_t *end,
			     uint32_t line, int32_t position)
{
	for (; at < end; at++) {
		unsigned form = *at >> 3 & 15;

		if (!(*at & 128))
			continue;
		if (form == NO_COLUMNS || form == LONG_FORM)
			line += (uint32_t)signed_at(at + 1, end);
		else if (form > ONE_LINE && form < NO_COLUMNS)
			line += form - ONE_LINE;
		position -= ((*at & 7) + 1) * EEG_PYTHON_INSTRUCTION_BYTES;
		if (position < 0)
			return form == NO_LINE ? 0 : line;
	}
	return 0;
}

/* Pairs of a length and a line's step. */
static uint32_t by_pairs(const uint8_t *at, const uint8_t *end, uint32_t line,
			 int32_t position)
{
	for (; at + 1 < end; at += 2) {
		bool has_line = (int8_t)at[1] != INT8_MIN;

		line += has_line ? (uint32_t)(int8_t)at[1] : 0;
		position -= at[0];
		if (position < 0)
			return has_line ? line : 0;
	}
	return 0;
}

uint32_t eeg_python_line_in(unsigned minor, const uint8_t *table, size_t size,
			    uint32_t first_line, int32_t position)
{
	if (position < 0)
		return first_line;
	return (minor == 10 ? by_pairs : by_locations)(table, table + size,
						       first_line, position);
}
