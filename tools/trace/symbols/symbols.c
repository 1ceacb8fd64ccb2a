/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/trace/symbols/symbols.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "tools/trace/symbols/go_table.h"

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
	struct eeg_go_table go;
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

static void index_symbols(spans *symbols, Dwfl_Module *module, int type)
{
	int count = dwfl_module_getsymtab(module);

	for (int i = 1; i < count; i++) {
		GElf_Addr address;
		GElf_Sym symbol;
		const char *name = dwfl_module_getsym_info(
			module, i, &symbol, &address, NULL, NULL, NULL);

		/* Among aliases, the public one with fewest underscores. */
		if (name && *name && symbol.st_size &&
		    GELF_ST_TYPE(symbol.st_info) == type)
			eeg_list_add(symbols,
				     (struct span){
					     address, address + symbol.st_size,
					     name,
					     (GELF_ST_BIND(symbol.st_info) !=
					      STB_LOCAL) -
						     2 * (int)strspn(name, "_"),
					     NULL });
	}
	eeg_list_sort(symbols, compare_spans);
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

/* Finds the child that holds the address, looking inside namespaces and types.
 * A lambda is in a type inside another function, which takes far longer to
 * search. */
static bool enter_scope(Dwarf_Die *scope, Dwarf_Addr address, int depth,
			bool in_functions)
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
		      tag == DW_TAG_class_type || (code && in_functions)) &&
		     enter_scope(&inner, address, depth + 1, in_functions))) {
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

	return name && eeg_is_mangled(name) ? name : dwarf_diename(function);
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
	Dwarf_Die split = { 0 }, scope;
	uint8_t type = 0;
	int number = 0;

	/* With split DWARF the unit has only the lines, and a .dwo file the
	 * rest. */
	if (!dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL,
			   NULL) &&
	    type == DW_UT_skeleton && split.addr)
		unit = &split;
	scope = *unit;

	for (int i = 0;
	     i < MAX_NESTING && (enter_scope(&scope, address, 0, false) ||
				 (!i && enter_scope(&scope, address, 0, true)));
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

/* Go's table comes before DWARF, so that stripping changes no name. */
static bool name_go_place(struct namer *namer, struct eeg_place *place)
{
	struct eeg_go_source sources[MAX_NESTING];
	size_t count = eeg_go_sources_at(&namer->go, place->offset, sources,
					 MAX_NESTING);
	eeg_ref outer = 0;

	for (size_t i = count; i--;) {
		char *name = sources[i].function ?
				     eeg_readable_go_name(sources[i].function) :
				     NULL;
		struct eeg_frame frame = {
			.function = eeg_intern(namer->trace, name),
			.file = eeg_intern(namer->trace, sources[i].file),
			.line = sources[i].line,
			.inlined_into = outer,
		};

		place->frame = outer =
			eeg_table_intern(&namer->trace->frames.any, &frame);
		free(name);
	}
	return count;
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

struct variable_wish {
	eeg_ref row;
	uint64_t offset;
};

/* Rows of ->places and of ->variables that one module is to name. */
struct wishes {
	EEG_LIST(eeg_ref) places;
	EEG_LIST(struct variable_wish) variables;
};

static void name_variables(struct eeg_trace *trace, Dwfl_Module *module,
			   const struct wishes *wishes)
{
	spans symbols = { 0 };

	if (wishes->variables.count)
		index_symbols(&symbols, module, STT_OBJECT);
	eeg_for_each(wish, &wishes->variables) {
		const struct span *symbol = span_at(&symbols, wish->offset);
		char *name = symbol ? eeg_readable_name(symbol->name) : NULL,
		     *whole;

		if (!symbol)
			continue;
		whole = eeg_format(
			wish->offset > symbol->start ? "%s+%" PRIu64 : "%s",
			name, wish->offset - symbol->start);
		trace->variables.rows[wish->row].name =
			eeg_intern(trace, whole);
		free(whole);
		free(name);
	}
	eeg_list_free(&symbols);
}

static void grant(struct eeg_trace *trace, struct eeg_binary binary,
		  const char *sysroot, const struct wishes *wishes)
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
	Dwarf_Addr bias;

	if (module) {
		dwfl_report_end(session, NULL, NULL);
		index_symbols(&namer.symbols, module, STT_FUNC);
		index_units(&namer, module);
		eeg_go_table_find(&namer.go, dwfl_module_getelf(module, &bias));
		eeg_for_each(place, &wishes->places)
			if (!name_go_place(&namer, &trace->places.rows[*place]))
				name_place(&namer, &trace->places.rows[*place]);
		name_variables(trace, module, wishes);
	} else {
		close(binary.fd);
	}
	eeg_list_free(&namer.symbols);
	eeg_list_free(&namer.units);
	dwfl_end(session);
	free(debug_path);
}

static void name_from_records(struct eeg_trace *trace, eeg_ref module,
			      const struct wishes *wishes)
{
	struct namer namer = { .trace = trace };

	eeg_for_each(symbol, &trace->recorded_symbols)
		if (symbol->module == module)
			eeg_list_add(
				&namer.symbols,
				(struct span){
					.start = symbol->start,
					.end = symbol->start + symbol->size,
					.name = eeg_string(trace,
							   symbol->name) });
	if (namer.symbols.count)
		trace->modules.rows[module].symbols = EEG_SYMBOLS_RECORDED;
	eeg_list_sort(&namer.symbols, compare_spans);
	eeg_for_each(place, &wishes->places)
		name_place(&namer, &trace->places.rows[*place]);
	eeg_list_free(&namer.symbols);
}

static void wish_for_variables(const struct eeg_trace *trace, eeg_ref first_row,
			       struct wishes *by_module)
{
	/* Each process's unnamed ones, as a chain. */
	eeg_ref *first = eeg_alloc(trace->processes.count, sizeof(eeg_ref));
	eeg_ref *next = eeg_alloc(trace->variables.count, sizeof(eeg_ref));

	for (eeg_ref row = first_row; row < trace->variables.count; row++) {
		if (trace->variables.rows[row].name)
			continue;
		next[row] = first[trace->variables.rows[row].process];
		first[trace->variables.rows[row].process] = row;
	}
	eeg_for_each_row(mapping, &trace->mappings) {
		for (eeg_ref row = first[mapping->process]; row;
		     row = next[row]) {
			uint64_t address = trace->variables.rows[row].address;

			if (address >= mapping->start && address < mapping->end)
				eeg_list_add(
					&by_module[mapping->module].variables,
					(struct variable_wish){
						row, address - mapping->base });
		}
	}
	free(first);
	free(next);
}

void eeg_symbolise_from(struct eeg_trace *trace, const char *sysroot,
			eeg_ref first_place, eeg_ref first_variable)
{
	struct wishes *by_module =
		eeg_alloc(trace->modules.count, sizeof(*by_module));

	eeg_for_each_row(place, &trace->places)
		if ((!place->frame ||
		     trace->modules.rows[place->module].symbols ==
			     EEG_SYMBOLS_RECORDED) &&
		    eeg_row_number(&trace->places, place) >= first_place)
			eeg_list_add(&by_module[place->module].places,
				     eeg_row_number(&trace->places, place));
	wish_for_variables(trace, first_variable, by_module);
	if (by_module->places.count)
		eeg_name_generated_code(trace, sysroot, by_module->places.items,
					by_module->places.count);
	for (eeg_ref row = 0; row < trace->modules.count; row++) {
		struct eeg_module *module = &trace->modules.rows[row];
		struct wishes *wishes = &by_module[row];

		if (row && (wishes->places.count || wishes->variables.count)) {
			struct eeg_binary binary =
				eeg_locate_binary(trace, module, sysroot);

			if (binary.fd >= 0 ||
			    (module->symbols != EEG_SYMBOLS_FOUND &&
			     module->symbols != EEG_SYMBOLS_RECORDED))
				module->symbols = binary.verdict;
			if (binary.fd >= 0)
				grant(trace, binary, sysroot, wishes);
			else
				name_from_records(trace, row, wishes);
			free(binary.path);
		}
		eeg_list_free(&wishes->places);
		eeg_list_free(&wishes->variables);
	}
	free(by_module);
}

void eeg_symbolise(struct eeg_trace *trace, const char *sysroot)
{
	eeg_symbolise_from(trace, sysroot, 1, 1);
}
