/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/trace/symbols/symbols.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <string.h>
#include <unistd.h>

#define MAX_NESTING 64

/* A function's or a compilation unit's addresses. libdw has no index of them.
 */
struct span {
	uint64_t start;
	uint64_t end;
	const char *name;
	int preference;
	Dwarf_Die *unit;
};

typedef EEG_LIST(struct span) spans;

struct namer {
	struct eeg_trace *trace;
	spans symbols;
	spans units;
	Dwarf_Addr bias;
};

static int compare_spans(const void *left, const void *right)
{
	const struct span *a = left, *b = right;

	if (a->start != b->start)
		return EEG_ORDER(a->start, b->start);
	if (a->preference != b->preference || !a->name)
		return EEG_ORDER(a->preference, b->preference);
	return strcmp(b->name, a->name);
}

static const struct span *span_at(const spans *all, uint64_t address)
{
	size_t low = 0, high = all->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (all->items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && address < all->items[low - 1].end ? &all->items[low - 1] :
							  NULL;
}

static void index_symbols(struct namer *namer, Dwfl_Module *module)
{
	int count = dwfl_module_getsymtab(module);

	for (int i = 1; i < count; i++) {
		GElf_Addr address;
		GElf_Sym symbol;
		const char *name = dwfl_module_getsym_info(
			module, i, &symbol, &address, NULL, NULL, NULL);

		/* Among aliases, the public one with fewest underscores. */
		if (name && *name && symbol.st_size &&
		    GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
			eeg_list_add(&namer->symbols,
				     (struct span){
					     address, address + symbol.st_size,
					     name,
					     (GELF_ST_BIND(symbol.st_info) !=
					      STB_LOCAL) -
						     2 * (int)strspn(name, "_"),
					     NULL });
	}
	eeg_list_sort(&namer->symbols, compare_spans);
}

static void index_units(struct namer *namer, Dwfl_Module *module)
{
	for (Dwarf_Die *unit = NULL;
	     (unit = dwfl_module_nextcu(module, unit, &namer->bias));) {
		Dwarf_Addr base, start, end;

		for (ptrdiff_t at = 0;
		     (at = dwarf_ranges(unit, at, &base, &start, &end)) > 0;)
			if (start)
				eeg_list_add(&namer->units,
					     (struct span){ .start = start,
							    .end = end,
							    .unit = unit });
	}
	eeg_list_sort(&namer->units, compare_spans);
}

/* Finds the child, looking inside namespaces and types, that holds the address.
 */
static bool enter_scope(Dwarf_Die *scope, Dwarf_Addr address, int depth)
{
	Dwarf_Die child;

	for (int more = dwarf_child(scope, &child); !more;
	     more = dwarf_siblingof(&child, &child)) {
		int tag = dwarf_tag(&child);
		bool code = tag == DW_TAG_subprogram ||
			    tag == DW_TAG_inlined_subroutine ||
			    tag == DW_TAG_lexical_block;
		Dwarf_Die inner = child;

		if ((code && dwarf_haspc(&child, address) > 0) ||
		    (depth < MAX_NESTING &&
		     (tag == DW_TAG_namespace || tag == DW_TAG_structure_type ||
		      tag == DW_TAG_class_type) &&
		     enter_scope(&inner, address, depth + 1))) {
			*scope = inner;
			return true;
		}
	}
	return false;
}

static eeg_ref intern_name(struct eeg_trace *trace, const char *symbol)
{
	char *name = symbol ? eeg_readable_name(symbol) : NULL;
	eeg_ref ref = eeg_intern(trace, name);

	free(name);
	return ref;
}

static const char *name_of(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	const char *name = dwarf_formstring(
		dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));

	return name && !strncmp(name, "_Z", 2) ? name : dwarf_diename(function);
}

static Dwarf_Word number_of(Dwarf_Die *scope, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value = 0;

	dwarf_formudata(dwarf_attr(scope, name, &attribute), &value);
	return value;
}

/* Completes `frame` as the caller of an inlined function, and moves it inwards.
 */
static void enter_inlined(struct eeg_trace *trace, Dwarf_Die *unit,
			  Dwarf_Die *inlined, struct eeg_frame *frame)
{
	Dwarf_Files *files;

	if (!dwarf_getsrcfiles(unit, &files, NULL))
		frame->file = eeg_intern(
			trace,
			dwarf_filesrc(files,
				      number_of(inlined, DW_AT_call_file), NULL,
				      NULL));
	frame->line = number_of(inlined, DW_AT_call_line);
	*frame = (struct eeg_frame){
		.inlined_into = eeg_table_intern(&trace->frames.any, frame),
		.function = intern_name(trace, name_of(inlined)),
	};
}

static void add_source(struct eeg_trace *trace, Dwarf_Die *unit,
		       Dwarf_Addr address, struct eeg_frame *frame)
{
	Dwarf_Line *line = dwarf_getsrc_die(unit, address);
	Dwarf_Die scope = *unit;
	int number = 0;

	for (int i = 0; i < MAX_NESTING && enter_scope(&scope, address, 0);
	     i++) {
		if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
			enter_inlined(trace, unit, &scope, frame);
		else if (dwarf_tag(&scope) == DW_TAG_subprogram &&
			 !frame->function)
			frame->function = intern_name(trace, name_of(&scope));
	}
	if (line && !dwarf_lineno(line, &number)) {
		frame->file =
			eeg_intern(trace, dwarf_linesrc(line, NULL, NULL));
		frame->line = (uint64_t)number;
	}
}

static void name_place(struct namer *namer, struct eeg_place *place)
{
	const struct span *symbol = span_at(&namer->symbols, place->offset);
	const struct span *unit =
		span_at(&namer->units, place->offset - namer->bias);
	struct eeg_frame frame = { .function = intern_name(
					   namer->trace,
					   symbol ? symbol->name : NULL) };

	if (unit)
		add_source(namer->trace, unit->unit,
			   place->offset - namer->bias, &frame);
	if (frame.function || frame.file || frame.inlined_into)
		place->frame =
			eeg_table_intern(&namer->trace->frames.any, &frame);
}

static void name_places(struct eeg_trace *trace, struct eeg_binary binary,
			const char *sysroot, const eeg_ref *places,
			size_t count)
{
	char *debug_path = eeg_format(":.debug:%s/usr/lib/debug:/usr/lib/debug",
				      sysroot ? sysroot : "");
	const Dwfl_Callbacks callbacks = { .find_debuginfo =
						   dwfl_standard_find_debuginfo,
					   .section_address =
						   dwfl_offline_section_address,
					   .debuginfo_path = &debug_path };
	struct namer namer = { .trace = trace };
	Dwfl *session = dwfl_begin(&callbacks);
	Dwfl_Module *module =
		dwfl_report_elf(session, "", binary.path, binary.fd, 0, true);

	if (module) {
		dwfl_report_end(session, NULL, NULL);
		index_symbols(&namer, module);
		index_units(&namer, module);
		for (size_t i = 0; i < count; i++)
			name_place(&namer, &trace->places.rows[places[i]]);
	} else {
		close(binary.fd);
	}
	eeg_list_free(&namer.symbols);
	eeg_list_free(&namer.units);
	dwfl_end(session);
	free(debug_path);
}

static int compare_places(const void *left, const void *right, void *rows)
{
	const struct eeg_place *places = rows;

	return EEG_ORDER(places[*(const eeg_ref *)left].module,
			 places[*(const eeg_ref *)right].module);
}

void eeg_symbolise(struct eeg_trace *trace, const char *sysroot)
{
	EEG_LIST(eeg_ref) places = { 0 };

	eeg_for_each_row(place, &trace->places)
		if (place->module && !place->frame)
			eeg_list_add(&places,
				     eeg_row_number(&trace->places, place));
	eeg_list_sort_with(&places, compare_places, trace->places.rows);
	for (size_t from = 0, to = 0; from < places.count; from = to) {
		eeg_ref row = trace->places.rows[places.items[from]].module;
		struct eeg_module *module = &trace->modules.rows[row];
		struct eeg_binary binary =
			eeg_locate_binary(trace, module, sysroot);

		while (to < places.count &&
		       trace->places.rows[places.items[to]].module == row)
			to++;
		if (module->symbols != EEG_SYMBOLS_FOUND)
			module->symbols = binary.verdict;
		if (binary.fd >= 0)
			name_places(trace, binary, sysroot, places.items + from,
				    to - from);
		free(binary.path);
	}
	eeg_list_free(&places);
}
