/* SPDX-License-Identifier: Apache-2.0 */
/* Choosing the functions to probe in each module, and patching them. */
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "preload/admission.h"
#include "preload/arena.h"
#include "preload/memory.h"
#include "preload/modules.h"
#include "preload/probe/patch.h"
#include "preload/probe/patterns.h"
#include "preload/probe/symbols.h"
#include "preload/protect.h"
#include "preload/rules.h"
#include "preload/text.h"

#define PATCHES_MAX 65536
#define SEARCH_STEP (256UL << 10)

#define BY_CALLER "it acts according to its caller"
#define ODD_RETURN "it does not return as functions do"

static const struct special {
	const char pattern[24];
	enum eeg_probe_role role;
	const char *refusal;
} specials[] = {
	{ "__cxa_begin_catch", EEG_PROBE_CATCH,
	  "it tells the recorder of exceptions" },
	{ "siglongjmp", EEG_PROBE_JUMP, ODD_RETURN },
	{ "__longjmp_chk", EEG_PROBE_JUMP, ODD_RETURN },
	{ "dlopen", EEG_PROBE_NEEDS_CALLER, BY_CALLER },
	{ "dlmopen", EEG_PROBE_NEEDS_CALLER, BY_CALLER },
	{ "dlsym", EEG_PROBE_NEEDS_CALLER, BY_CALLER },
	{ "dlvsym", EEG_PROBE_NEEDS_CALLER, BY_CALLER },
	{ "_Unwind_*", EEG_PROBE_TRACE, BY_CALLER },
	{ "*mcount", EEG_PROBE_TRACE, BY_CALLER },
	{ "__fentry__", EEG_PROBE_TRACE, BY_CALLER },
	{ "backtrace", EEG_PROBE_TRACE, BY_CALLER },
	{ "__backtrace", EEG_PROBE_TRACE, BY_CALLER },
	{ "*setjmp", EEG_PROBE_TRACE, ODD_RETURN },
	{ "*longjmp", EEG_PROBE_TRACE, ODD_RETURN },
	{ "vfork", EEG_PROBE_TRACE, ODD_RETURN },
	{ "__vfork", EEG_PROBE_TRACE, ODD_RETURN },
	{ "[gs]etcontext", EEG_PROBE_TRACE, ODD_RETURN },
	{ "swapcontext", EEG_PROBE_TRACE, ODD_RETURN },
	{ "*_fcontext", EEG_PROBE_TRACE, ODD_RETURN },
	{ "__morestack*", EEG_PROBE_TRACE, ODD_RETURN },
	{ "__x86_*_thunk*", EEG_PROBE_TRACE, ODD_RETURN },
	{ "__llvm_retpoline*", EEG_PROBE_TRACE, ODD_RETURN },
};

struct module {
	struct eeg_writer *writer;
	const struct eeg_elf_image *image;
	const char *name;
	bool is_libc;
	struct eeg_symbol_files files;
	struct eeg_patch *patches;
	size_t count;
};

static bool started;

static void refuse(const struct module *module, const char *symbol,
		   const char *why)
{
	char reason[512];
	struct eeg_text text = eeg_text_in(reason, sizeof(reason));

	eeg_text_add(&text, "in ");
	eeg_text_add(&text, module->name);
	eeg_text_add(&text, ", ");
	eeg_text_add(&text, why);
	eeg_notice(EEG_NOTICE_PROBE_REFUSED, symbol, reason);
}

static const struct special *special_for(const char *symbol, bool wanted)
{
	for (const struct special *special = specials;
	     special < specials + EEG_COUNT_OF(specials); special++)
		if (special->role ?
			    !strcmp(special->pattern, symbol) :
			    wanted && !fnmatch(special->pattern, symbol, 0))
			return special;
	return NULL;
}

static const char *objection_to(const struct module *module,
				const struct eeg_function *function)
{
	const ElfW(Phdr) *segment = eeg_segment_at(
		module->image, function->address, function->size);

	if (function->is_indirect)
		return "it is only chosen among others at load time (an IFUNC)";
	if (module->image->is_go)
		return "Go's runtime moves and inspects its stacks";
	if (module->image->base == getauxval(AT_BASE) && module->image->base)
		return "the loader runs it before a thread is ready";
	if (!function->size || !segment || !(segment->p_flags & PF_X))
		return "its symbol does not say where its code ends";
	return module->count == PATCHES_MAX ?
		       "one file may have " EEG_QUOTE(PATCHES_MAX) " probes" :
		       NULL;
}

static void consider(void *context, const struct eeg_function *function)
{
	struct module *module = context;
	bool wanted = !strstr(function->name, ".cold") &&
		      eeg_patterns_want(function->name);
	const struct special *special = special_for(function->name, wanted);
	enum eeg_probe_role role = special ? special->role : EEG_PROBE_TRACE;
	const char *objection;

	if (wanted && special)
		refuse(module, function->name, special->refusal);
	/* Only libc's jump buffers have a layout that we know. */
	if (special ? !role || (role == EEG_PROBE_JUMP && !module->is_libc) :
		      !wanted)
		return;
	objection = objection_to(module, function);
	if (!objection)
		module->patches[module->count++] = (struct eeg_patch){
			.symbol = function->name,
			.address = function->address,
			.size = function->size,
			.role = role,
		};
	else if (!special)
		refuse(module, function->name, objection);
}

/* Of a function's aliases, one with a role comes first, then the shortest. */
static int compare_patches(const void *left, const void *right)
{
	const struct eeg_patch *a = left, *b = right;

	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	if (a->role != b->role)
		return a->role > b->role ? -1 : 1;
	return (int)strlen(a->symbol) - (int)strlen(b->symbol);
}

static void drop_aliases(struct module *module)
{
	size_t kept = 0;

	qsort(module->patches, module->count, sizeof(*module->patches),
	      compare_patches);
	for (size_t i = 0; i < module->count; i++)
		if (!kept || module->patches[i].address !=
				     module->patches[kept - 1].address)
			module->patches[kept++] = module->patches[i];
	module->count = kept;
}

/* Below the module, where the program's heap will not want to grow. */
static uint8_t *map_nearby(const struct eeg_elf_image *image, size_t size)
{
	for (uintptr_t gap = 0;
	     gap < EEG_DETOUR_REACH && gap + size < image->start;
	     gap += SEARCH_STEP) {
		uintptr_t hint =
			(image->start - gap - size) & -(uintptr_t)EEG_PAGE;
		long address =
			eeg_sys(SYS_mmap, hint, size, PROT_READ | PROT_WRITE,
				MAP_PRIVATE | MAP_ANONYMOUS, -1);

		if (address < 0)
			return NULL;
		if (image->start - (uintptr_t)address + EEG_DETOUR_REACH <
		    2 * EEG_DETOUR_REACH)
			return (uint8_t *)address;
		eeg_sys(SYS_munmap, address, size);
	}
	return NULL;
}

/* If unwind tables cover it, they must show a frame just after a call. */
static bool is_entered_by_call(const struct module *module, uintptr_t address)
{
	struct eeg_rule rule;

	eeg_rule_for(module->writer, address, &rule);
	if (rule.flags & EEG_RULE_OUTERMOST)
		return false;
	return rule.cfa_base == EEG_BASE_NONE ||
	       (rule.cfa_base == EEG_BASE_SP &&
		rule.cfa_offset == EEG_ARCH_CALL_PUSHES &&
		!(rule.flags & EEG_RULE_CFA_INDIRECT));
}

static void plan(const struct module *module, struct eeg_patch *patch)
{
	const struct eeg_name *name =
		eeg_name_keep(eeg_name_of(patch->symbol, true));
	struct eeg_probe *probe = eeg_arena_take(sizeof(*probe));

	if (!patch->detour || !name || !probe)
		patch->refusal = "there is no free memory near it";
	else if (!eeg_code_is_pristine(&module->files, patch->address,
				       EEG_PATCH_BYTES))
		patch->refusal =
			"a debugger or another tool has changed its code";
	else if (!is_entered_by_call(module, patch->address))
		patch->refusal = "it is not entered by a call";
	if (patch->refusal || !probe || !name)
		return;
	probe->role = patch->role;
	probe->name = *name;
	eeg_arch_build_detour(patch, module->image, probe);
}

static bool apply(const struct module *module, const struct eeg_patch *patch)
{
	if (!eeg_set_writable(module->image, patch->address, EEG_PATCH_BYTES,
			      true))
		return false;
	eeg_arch_apply_patch(patch);
	eeg_set_writable(module->image, patch->address, EEG_PATCH_BYTES, false);
	return true;
}

static void patch_all(struct module *module)
{
	size_t size = module->count * EEG_DETOUR_BYTES;
	uint8_t *detours = map_nearby(module->image, size);
	bool executable;

	for (size_t i = 0; i < module->count; i++) {
		module->patches[i].detour =
			detours ? detours + i * EEG_DETOUR_BYTES : NULL;
		plan(module, &module->patches[i]);
	}
	eeg_arch_check_jumps(module->patches, module->count, module->image);
	executable = detours && !eeg_sys(SYS_mprotect, detours, size,
					 PROT_READ | PROT_EXEC);
	for (struct eeg_patch *patch = module->patches;
	     patch < module->patches + module->count; patch++) {
		if (!patch->refusal && !(executable && apply(module, patch)))
			patch->refusal = "the system forbids changing code";
		if (patch->refusal && patch->role == EEG_PROBE_TRACE)
			refuse(module, patch->symbol, patch->refusal);
	}
}

static bool serves_recorder(const struct module *module)
{
	uintptr_t own_code = (uintptr_t)eeg_probes_attach;

	return (own_code >= module->image->start &&
		own_code < module->image->end) ||
	       module->image->start == getauxval(AT_SYSINFO_EHDR);
}

static void probe_module(struct module *module, const char *path)
{
	size_t size = PATCHES_MAX * sizeof(*module->patches);

	module->name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
	module->is_libc = eeg_starts_with(module->name, "libc.so.") ||
			  eeg_starts_with(module->name, "libc-2.");
	if (serves_recorder(module))
		return;
	module->patches = eeg_map_memory(size);
	if (module->patches &&
	    eeg_symbols_open(&module->files, module->image, path)) {
		eeg_patterns_enter_file(module->name);
		eeg_symbols_visit(&module->files, consider, module);
		drop_aliases(module);
		if (module->count)
			patch_all(module);
		eeg_symbols_close(&module->files);
	} else {
		refuse(module, "any function", "the symbols cannot be read");
	}
	if (module->patches)
		eeg_sys(SYS_munmap, module->patches, size);
}

static void probe_new_modules(void *writer)
{
	const struct eeg_elf_image *image;
	const char *path;

	while ((image = eeg_next_new_module(&path)))
		probe_module(
			&(struct module){ .writer = writer, .image = image },
			path);
}

void eeg_probes_attach(void)
{
	struct eeg_writer *writer = EEG_ARCH_PATCHES && eeg_load(&started) ?
					    eeg_writer_take_regardless() :
					    NULL;

	if (!writer)
		return;
	eeg_writer_run_inside(writer, probe_new_modules, writer);
	eeg_writer_put(writer);
	eeg_record_definitions();
}

static void start(void *unused)
{
	(void)unused;
	if (!eeg_patterns_read())
		return;
	if (EEG_ARCH_PATCHES && eeg_arch_has_shadow_stack())
		eeg_notice(EEG_NOTICE_PROBE_REFUSED, "any function",
			   "the process has a CET shadow stack; turn that off "
			   "with GLIBC_TUNABLES=glibc.cpu.hwcaps=-SHSTK");
	else if (EEG_ARCH_PATCHES && eeg_arch_start_patching())
		eeg_store(&started, true);
	else
		eeg_notice(EEG_NOTICE_PROBE_REFUSED, "any function",
			   EEG_ARCH_PATCHES ? "capstone could not be loaded" :
					      EEG_NEEDS_X86_64);
}

void eeg_probes_start(void)
{
	if (!*eeg_settings.probes || !eeg_process_is_traced())
		return;
	eeg_run_inside(start, NULL, NULL);
	eeg_record_definitions();
	eeg_probes_attach();
}
