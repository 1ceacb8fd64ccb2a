/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The layouts are those of Go's runtime/symtab.go:
 *
 *   moduledata -> pcHeader -> names, units, files, values, functions
 *
 * "functions" starts with sorted pairs of an entry and the offset of a _func.
 * A _func points into "values" for each thing that varies with the address:
 * its frame's size, its file, its line and its place in the inlining tree.
 */
#include "tools/trace/symbols/go_table.h"

#include <gelf.h>
#include <string.h>

#include "tools/base/list.h"

#define WORD UINT64_C(8)
#define ABSENT UINT32_MAX

/* In words. */
enum {
	HEADER_FUNCTION_COUNT = 1,
	HEADER_NAMES = 4,
	HEADER_UNITS,
	HEADER_FILES,
	HEADER_VALUES,
	HEADER_FUNCTIONS,
	MODULE_NAMES = 1,
	MODULE_TEXT = 22,
	MODULE_WORDS_MAX = 64,
};

/* In bytes. */
enum {
	HEADER_QUANTUM = 6,
	HEADER_POINTER_SIZE = 7,
	FUNC_NAME = 4,
	FUNC_FRAME_SIZES = 16,
	FUNC_FILES = 20,
	FUNC_LINES = 24,
	FUNC_PCDATA_COUNT = 28,
	FUNC_UNIT = 32,
	/* Back from its end. */
	FUNC_FLAGS = 3,
	FUNC_FUNCDATA_COUNT = 1,
};

#define FLAG_TOP_FRAME 1
#define FLAG_WRITES_SP 2
#define PCDATA_INLINED 2
#define FUNCDATA_INLINED 3

struct eeg_go_layout {
	uint32_t magic;
	uint8_t func_size;
	uint8_t module_function_data; /* in words */
	uint8_t inlined_size;
	uint8_t inlined_name;
	uint8_t inlined_call_site;
};

static const struct eeg_go_layout layouts[] = {
	{ 0xfffffff0, 40, 38, 20, 12, 16 }, /* 1.18 */
	{ 0xfffffff1, 44, 40, 16, 4, 8 },   /* 1.20 */
};

static struct eeg_cursor from(struct eeg_cursor bytes, uint64_t offset)
{
	return offset < bytes.left ? eeg_cursor_over(bytes.next + offset,
						     bytes.left - offset) :
				     eeg_cursor_over(NULL, 0);
}

/* 0 past the end. */
static uint64_t number_at(struct eeg_cursor bytes, uint64_t offset, size_t size)
{
	uint64_t value = 0;

	bytes = from(bytes, offset);
	if (bytes.left >= size)
		memcpy(&value, bytes.next, size);
	return value;
}

static uint32_t u32_at(struct eeg_cursor bytes, uint64_t offset)
{
	return (uint32_t)number_at(bytes, offset, sizeof(uint32_t));
}

static uint64_t word_at(struct eeg_cursor bytes, uint64_t index)
{
	return number_at(bytes, index * WORD, WORD);
}

static const char *string_at(struct eeg_cursor bytes, uint64_t offset)
{
	bytes = from(bytes, offset);
	return bytes.left && memchr(bytes.next, 0, bytes.left) ?
		       (const char *)bytes.next :
		       NULL;
}

static struct eeg_cursor bytes_of(Elf *elf, const GElf_Phdr *segment)
{
	size_t size = 0;
	const char *file = elf_rawfile(elf, &size);
	struct eeg_cursor bytes =
		from(eeg_cursor_over(file, file ? size : 0), segment->p_offset);

	bytes.left = segment->p_type == PT_LOAD ?
			     EEG_MIN(bytes.left, segment->p_filesz) :
			     0;
	return bytes;
}

/* As far as the end of its segment. */
static struct eeg_cursor bytes_at(Elf *elf, uint64_t address)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD &&
		    address - segment.p_vaddr < segment.p_filesz)
			return from(bytes_of(elf, &segment),
				    address - segment.p_vaddr);
	return eeg_cursor_over(NULL, 0);
}

static bool find_section(Elf *elf, const char *wanted, GElf_Shdr *header)
{
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *name =
			gelf_getshdr(section, header) ?
				elf_strptr(elf, names, header->sh_name) :
				NULL;

		if (name && !strcmp(name, wanted))
			return true;
	}
	return false;
}

/* Go 1.26 moved these into the table's section, and 1.27 moved the pointer to
 * them, with no new magic number. */
static uint64_t find_function_data(Elf *elf, const struct eeg_go_layout *layout,
				   struct eeg_cursor module)
{
	GElf_Shdr section;

	if (!find_section(elf, ".go.module", &section))
		return word_at(module, layout->module_function_data);
	if (!find_section(elf, ".gopclntab", &section))
		return 0;
	for (unsigned i = layout->module_function_data; i < MODULE_WORDS_MAX;
	     i++)
		if (word_at(module, i) - section.sh_addr < section.sh_size)
			return word_at(module, i);
	return 0;
}

static bool read_module(struct eeg_go_table *table, Elf *elf,
			struct eeg_cursor module)
{
	uint64_t names = word_at(module, MODULE_NAMES) - word_at(module, 0);
	const struct eeg_go_layout *layout = NULL;
	struct eeg_cursor header;

	/* The names follow the header. This spares most words a look-up. */
	if (!names || names > MODULE_WORDS_MAX * WORD)
		return false;
	header = bytes_at(elf, word_at(module, 0));
	for (size_t i = 0; i < EEG_COUNT_OF(layouts); i++)
		if (u32_at(header, 0) == layouts[i].magic)
			layout = &layouts[i];
	if (!layout || number_at(header, HEADER_POINTER_SIZE, 1) != WORD ||
	    word_at(header, HEADER_NAMES) != names)
		return false;
	*table = (struct eeg_go_table){
		.layout = layout,
		.quantum = (uint8_t)number_at(header, HEADER_QUANTUM, 1),
		.text = word_at(module, MODULE_TEXT),
		.names = from(header, names),
		.units = from(header, word_at(header, HEADER_UNITS)),
		.files = from(header, word_at(header, HEADER_FILES)),
		.values = from(header, word_at(header, HEADER_VALUES)),
		.functions = from(header, word_at(header, HEADER_FUNCTIONS)),
		.function_data =
			bytes_at(elf, find_function_data(elf, layout, module)),
	};
	table->function_count = EEG_MIN(word_at(header, HEADER_FUNCTION_COUNT),
					table->functions.left / WORD);
	return true;
}

/* The table has no section of its own in some PIEs, and only moduledata, which
 * has no symbol once stripped, says where Go's code starts. */
bool eeg_go_table_find(struct eeg_go_table *table, Elf *elf)
{
	GElf_Shdr section;
	GElf_Phdr segment;

	*table = (struct eeg_go_table){ 0 };
	if (!find_section(elf, ".go.buildinfo", &section))
		return false;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (!(segment.p_flags & PF_W))
			continue;
		for (struct eeg_cursor data = from(bytes_of(elf, &segment),
						   -segment.p_vaddr % WORD);
		     data.left; data = from(data, WORD))
			if (read_module(table, elf, data))
				return true;
	}
	return false;
}

struct function {
	const struct eeg_go_table *table;
	struct eeg_cursor fields;
	uint64_t offset; /* of the address, from the function's entry */
};

static bool find_function(const struct eeg_go_table *table, uint64_t address,
			  struct function *function)
{
	uint64_t offset = address - table->text, low = 0,
		 high = table->function_count;

	/* One more pair marks the end of the last. */
	if (!high || offset < u32_at(table->functions, 0) ||
	    offset >= u32_at(table->functions, high * WORD))
		return false;
	while (high - low > 1) {
		uint64_t middle = (low + high) / 2;

		if (u32_at(table->functions, middle * WORD) <= offset)
			low = middle;
		else
			high = middle;
	}
	*function = (struct function){
		.table = table,
		.fields = from(table->functions,
			       u32_at(table->functions, low * WORD + WORD / 2)),
		.offset = offset - u32_at(table->functions, low * WORD),
	};
	return function->fields.left >= table->layout->func_size;
}

/* A field points at pairs of a zigzag change in the value, and how many
 * instructions the new value holds for. Negative if there is none. */
static int32_t value_of(const struct function *function, uint64_t field)
{
	uint32_t start = u32_at(function->fields, field), value = ABSENT;
	struct eeg_cursor steps = from(function->table->values, start);

	for (uint64_t end = 0; start && steps.left && (!end || *steps.next);) {
		uint32_t change = (uint32_t)eeg_cursor_varint(&steps);

		value += -(change & 1) ^ (change >> 1);
		end += eeg_cursor_varint(&steps) * function->table->quantum;
		if (function->offset < end)
			return (int32_t)value;
	}
	return -1;
}

static uint8_t last_byte(const struct function *function, unsigned back)
{
	return function->fields.next[function->table->layout->func_size - back];
}

static const char *name_of(const struct function *function)
{
	return string_at(function->table->names,
			 u32_at(function->fields, FUNC_NAME));
}

bool eeg_go_frame_at(const struct eeg_go_table *table, uint64_t address,
		     struct eeg_go_frame *frame)
{
	struct function function;
	const char *name;
	uint8_t flags;
	int32_t size;

	/* C that Go's own linker placed has a row, but no sizes. */
	if (!find_function(table, address, &function) ||
	    (size = value_of(&function, FUNC_FRAME_SIZES)) < 0)
		return false;
	flags = last_byte(&function, FUNC_FLAGS);
	name = name_of(&function);
	*frame = (struct eeg_go_frame){
		.caller = flags & FLAG_TOP_FRAME ? EEG_GO_CALLER_NONE :
			  flags & FLAG_WRITES_SP ? EEG_GO_CALLER_UNKNOWN :
						   EEG_GO_CALLER_ABOVE,
		.size = (uint32_t)size,
		.is_injected = name && (!strcmp(name, "runtime.asyncPreempt") ||
					!strcmp(name, "runtime.sigpanic")),
	};
	return true;
}

/* Empty if the address is in the function's own code. */
static struct eeg_cursor inlined_call(const struct function *function)
{
	const struct eeg_go_table *table = function->table;
	uint64_t pcdata = table->layout->func_size,
		 count = u32_at(function->fields, FUNC_PCDATA_COUNT);
	uint32_t tree =
		u32_at(function->fields,
		       pcdata + (count + FUNCDATA_INLINED) * sizeof(uint32_t));
	int32_t index;

	if (count <= PCDATA_INLINED || tree == ABSENT ||
	    last_byte(function, FUNC_FUNCDATA_COUNT) <= FUNCDATA_INLINED)
		return eeg_cursor_over(NULL, 0);
	index = value_of(function, pcdata + PCDATA_INLINED * sizeof(uint32_t));
	return index < 0 ? eeg_cursor_over(NULL, 0) :
			   from(table->function_data,
				tree + (uint64_t)index *
						table->layout->inlined_size);
}

static const char *file_of(const struct function *function)
{
	int32_t number = value_of(function, FUNC_FILES);
	uint64_t row = u32_at(function->fields, FUNC_UNIT) + (uint64_t)number;

	return number < 0 ? NULL :
			    string_at(function->table->files,
				      u32_at(function->table->units,
					     row * sizeof(uint32_t)));
}

size_t eeg_go_sources_at(const struct eeg_go_table *table, uint64_t address,
			 struct eeg_go_source *sources, size_t room)
{
	struct function function;
	size_t count = 0;

	if (!find_function(table, address, &function) ||
	    value_of(&function, FUNC_LINES) < 0)
		return 0;
	while (count < room) {
		struct eeg_cursor call = inlined_call(&function);
		int32_t line = value_of(&function, FUNC_LINES);

		sources[count++] = (struct eeg_go_source){
			call.left ?
				string_at(table->names,
					  u32_at(call,
						 table->layout->inlined_name)) :
				name_of(&function),
			file_of(&function), (uint32_t)EEG_MAX(line, 0)
		};
		if (!call.left)
			break;
		function.offset =
			u32_at(call, table->layout->inlined_call_site);
	}
	return count;
}
