/* SPDX-License-Identifier: Apache-2.0 */
#include "hooks/runtimes/node/objects.h"

#include <limits.h>
#include <string.h>

#include "preload/dynamic.h"
#include "preload/probe/symbols.h"
#include "preload/text.h"

#define v8 eeg_v8
#define NEEDED INT_MIN
#define PREFIX "v8dbg_"
#define OLDEST 10
#define NEWEST 14
#define SIZES "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE"
#define OPERAND_WIDTHS 3
/* An external string with this bit has only its owner know its characters. */
#define IS_UNCACHED 0x10
#define INDIRECTIONS_MAX 4

struct eeg_v8 eeg_v8;

static const struct row {
	int *value;
	const char *name;
	int otherwise;
} rows[] = {
#define ROW(name, constant, otherwise) { &v8.name, constant, otherwise },
#define ALSO(name, constant) { &v8.name, constant, NEEDED },
#include "hooks/runtimes/node/layout.def"
};

static void offer(const char *name, int value)
{
	for (const struct row *row = rows; row < rows + EEG_COUNT_OF(rows);
	     row++) {
		size_t length = *name == *row->name ? strlen(row->name) : 0;

		if (length && !strncmp(name, row->name, length) &&
		    (!name[length] || name[length - 1] == '_'))
			*row->value = value;
	}
}

static void find_sizes(const struct eeg_elf_image *image, const char *path)
{
	const ElfW(Sym) *exported = eeg_find_symbol(image, SIZES);
	struct eeg_function table = { 0 };
	struct eeg_symbol_files files;

	if (exported) {
		table.address = image->base + exported->st_value;
		table.size = exported->st_size;
	} else if (eeg_symbols_open(&files, image, path)) {
		table = eeg_symbols_find_data(&files, SIZES);
		eeg_symbols_close(&files);
	}
	v8.sizes = (const uint8_t *)table.address;
	v8.bytecodes = table.size / OPERAND_WIDTHS;
}

const char *eeg_v8_read_layout(const struct eeg_elf_image *image,
			       const char *path)
{
	const int *version =
		eeg_find_export(image, "_ZN2v88internal7Version6major_E");
	struct eeg_dynamic dynamic;
	bool is_whole;

	/* The constants have no word of encodings, nor of some fields. */
	if (!version || *version < OLDEST || *version > NEWEST)
		return "only those of Node 18 to 26 can be read";
	v8.version = *version;
	for (size_t i = EEG_COUNT_OF(rows); i--;)
		*rows[i].value = rows[i].otherwise;
	for (uint32_t i = eeg_read_dynamic(image, &dynamic) ?
				  eeg_count_symbols(&dynamic) :
				  0;
	     i--;) {
		const ElfW(Sym) *symbol = &dynamic.symbols[i];

		if (symbol->st_size == sizeof(int) &&
		    symbol->st_shndx != SHN_UNDEF &&
		    eeg_starts_with(dynamic.strings + symbol->st_name, PREFIX))
			offer(dynamic.strings + symbol->st_name +
				      strlen(PREFIX),
			      *(const int *)(image->base + symbol->st_value));
	}
	is_whole = v8.word_size == sizeof(uintptr_t) && v8.smi_shift == 31;
	for (size_t i = 0; i < EEG_COUNT_OF(rows); i++)
		is_whole &= *rows[i].value != NEEDED;
	if (!is_whole)
		return "this build of V8 lays its objects out in another way";
	find_sizes(image, path);
	return NULL;
}

int eeg_v8_type(struct eeg_pages *pages, uintptr_t object)
{
	uintptr_t map = eeg_v8_field(pages, object, 0);

	return map & 1 && eeg_is_there(pages, map - 1, (size_t)v8.type + 2) ?
		       *(const uint16_t *)(map - 1 + (uintptr_t)v8.type) :
		       EEG_V8_NO_TYPE;
}

uint32_t eeg_v8_length(struct eeg_pages *pages, uintptr_t array)
{
	return (uint32_t)eeg_v8_integer(
		eeg_v8_field(pages, array, v8.array_length));
}

uintptr_t eeg_v8_item(struct eeg_pages *pages, uintptr_t array, int index)
{
	return (uint32_t)index < eeg_v8_length(pages, array) ?
		       eeg_v8_field(pages, array,
				    v8.array_items +
					    (intptr_t)index * v8.word_size) :
		       0;
}

struct eeg_v8_bytes eeg_v8_bytes(struct eeg_pages *pages, uintptr_t array)
{
	int type = eeg_v8_type(pages, array);
	uintptr_t start = array - 1 + (uintptr_t)v8.array_items;
	uint32_t length = eeg_v8_length(pages, array);

	if ((type != v8.bytes_type && type != v8.trusted_bytes_type) ||
	    !eeg_is_there(pages, start, length))
		length = 0;
	return (struct eeg_v8_bytes){ (const uint8_t *)start,
				      (const uint8_t *)start + length };
}

struct eeg_v8_string eeg_v8_string(struct eeg_pages *pages, uintptr_t string)
{
	uint32_t length = (uint32_t)eeg_peek_int(
			 pages, string - 1 + (uintptr_t)v8.string_length),
		 offset = 0;

	for (int i = 0; i < INDIRECTIONS_MAX && eeg_v8_is_string(pages, string);
	     i++) {
		int type = eeg_v8_type(pages, string),
		    shape = type & v8.shape_mask;
		uint32_t width = type & v8.is_one_byte ? 1 : 2;
		uintptr_t second = eeg_v8_field(pages, string,
						v8.string_body + v8.word_size);

		if (shape == v8.sequential)
			return (struct eeg_v8_string){
				string - 1 + (uintptr_t)v8.string_body +
					offset * width,
				length, width
			};
		if (shape == v8.external && !(type & IS_UNCACHED))
			return (struct eeg_v8_string){ second + offset * width,
						       length, width };
		if (shape == v8.external ||
		    (shape == v8.joined &&
		     eeg_peek_int(pages,
				  second - 1 + (uintptr_t)v8.string_length)))
			break;
		if (shape == v8.sliced)
			offset += (uint32_t)eeg_v8_integer(
				eeg_v8_field(pages, string, v8.slice_offset));
		string = eeg_v8_field(pages, string, v8.string_body);
	}
	return (struct eeg_v8_string){ 0 };
}
