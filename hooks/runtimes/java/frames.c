/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Stepping through HotSpot's frames on x86-64. All of its generated code lies
 * in one code cache, which stays mapped, as blobs:
 *
 *   the interpreter   keeps a frame pointer, with the Method and the bytecode
 *                     pointer below it
 *   an nmethod        has a frame of a fixed size, and a table from its return
 *                     addresses to the chains of methods inlined there
 *   a stub            has either, or no frame at all
 */
#include <string.h>

#include "hooks/runtimes/java/java.h"
#include "hooks/runtimes/java/layout.h"
#include "hooks/runtimes/java/methods.h"
#include "preload/notices.h"
#include "preload/text.h"

#if EEG_ARCH_PATCHES
#define vm eeg_hotspot
#define WORD sizeof(uintptr_t)
#define SUBJECT "Java frames"
/* In words below the interpreter's slot for its last stack pointer. */
#define METHOD_SLOT 1
#define BYTECODE_SLOT 6
#define FREE_SEGMENT 0xff
#define HEAPS_MAX 8
#define INLINED_MAX 64

static struct eeg_elf_image library;

static uintptr_t word_at(uintptr_t address)
{
	return eeg_load((const uintptr_t *)address);
}

static int32_t int_at(uintptr_t address)
{
	return eeg_load((const int32_t *)address);
}

static bool is_generated(uintptr_t address)
{
	return address >= eeg_hotspot_static(vm.code_low) &&
	       address < eeg_hotspot_static(vm.code_high);
}

static bool is_interpreters(uintptr_t address)
{
	uintptr_t queue = eeg_hotspot_static(vm.interpreter);

	return queue && address - word_at(queue + vm.queue_start) <
				(uintptr_t)int_at(queue + vm.queue_size);
}

/* A heap has a byte for each segment, which says how far back its block begins.
 */
static uintptr_t blob_in(uintptr_t heap, uintptr_t address)
{
	uintptr_t low = word_at(heap + vm.heap_memory + vm.space_low),
		  high = word_at(heap + vm.heap_memory + vm.space_high), block,
		  blob;
	const uint8_t *map =
		(const uint8_t *)word_at(heap + vm.heap_map + vm.space_low);
	int bits = int_at(heap + vm.heap_segment_bits);
	size_t segment = (address - low) >> bits;

	if (address < low || address >= high ||
	    (uintptr_t)(map + segment) >=
		    word_at(heap + vm.heap_map + vm.space_high))
		return 0;
	for (uint8_t back; (back = eeg_load(&map[segment])); segment -= back)
		if (back == FREE_SEGMENT || back > segment)
			return 0;
	block = low + (segment << bits);
	blob = block + vm.block_size;
	return *(const bool *)(block + vm.block_used) && address > blob &&
			       high - blob > vm.blob_size + WORD &&
			       address - blob <
				       (uintptr_t)int_at(blob + vm.blob_size) ?
		       blob :
		       0;
}

static uintptr_t blob_at(uintptr_t address)
{
	uintptr_t heaps = eeg_hotspot_static(vm.heaps), blob = 0;
	int count = heaps && is_generated(address) ?
			    int_at(heaps + vm.array_length) :
			    0;

	for (int i = 0; i < count && i < HEAPS_MAX && !blob; i++)
		blob = blob_in(
			word_at(word_at(heaps + vm.array_items) + i * WORD),
			address);
	return blob;
}

static bool is_named(struct eeg_pages *pages, uintptr_t blob, const char *name)
{
	static const char *seen[2];
	const char *text = (const char *)word_at(blob + vm.blob_name),
		   **known = &seen[name[1] == 'm'];

	if (text == eeg_load(known))
		return text;
	if ((uintptr_t)text < library.start || (uintptr_t)text >= library.end ||
	    !eeg_is_there(pages, (uintptr_t)text, strlen(name) + 1) ||
	    strcmp(text, name) != 0)
		return false;
	eeg_store(known, text);
	return true;
}

static uintptr_t code_of(uintptr_t blob)
{
	return eeg_hotspot_has(vm.code_start) ?
		       word_at(blob + vm.code_start) :
		       blob + (uintptr_t)int_at(blob + vm.code_offset);
}

struct tables {
	uintptr_t pcs, pcs_end;
	uintptr_t scopes;
	uintptr_t methods;
};

static struct tables tables_of(uintptr_t blob)
{
	uintptr_t data;

	if (eeg_hotspot_has(vm.code_start))
		return (struct tables){
			blob + (uintptr_t)int_at(blob + vm.pcs),
			blob + (uintptr_t)int_at(blob + vm.pcs_end),
			word_at(blob + vm.scopes_start),
			blob + (uintptr_t)int_at(blob + vm.metadata)
		};
	data = word_at(blob + vm.immutable_data);
	return (struct tables){
		data + (uintptr_t)int_at(blob + vm.pcs),
		data + (uintptr_t)int_at(blob + vm.scopes_offset),
		data + (uintptr_t)int_at(blob + vm.scopes_offset),
		eeg_hotspot_has(vm.metadata) ?
			blob + (uintptr_t)int_at(blob + vm.blob_data) +
				*(const uint16_t *)(blob + vm.metadata) :
			word_at(blob + vm.mutable_data) +
				(uintptr_t)int_at(blob + vm.relocation_size)
	};
}

/* An entry describes the code that leads up to it. Gives 0 if there is none. */
static uint32_t scope_after(struct eeg_pages *pages,
			    const struct tables *tables, int32_t offset)
{
	size_t count = (tables->pcs_end - tables->pcs) / vm.pc_size, low = 0,
	       high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (eeg_peek_int(pages, tables->pcs + middle * vm.pc_size +
						vm.pc_offset) <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low < count ? (uint32_t)eeg_peek_int(
				     pages, tables->pcs + low * vm.pc_size +
						    vm.pc_scope) :
			     0;
}

static bool add_inlined(struct eeg_unwinding *walk, uintptr_t blob,
			uintptr_t address)
{
	struct eeg_pages *pages = &walk->pages;
	struct tables tables = tables_of(blob);
	uint32_t scope =
		scope_after(pages, &tables, (int32_t)(address - code_of(blob)));

	if (!scope)
		return eeg_java_add_method(walk, word_at(blob + vm.method), 0);
	for (int i = 0; scope && i < INLINED_MAX; i++) {
		uintptr_t at = tables.scopes + scope;
		uint32_t method, index;

		scope = eeg_hotspot_take_number(pages, &at);
		method = eeg_hotspot_take_number(pages, &at);
		/* Both count from one; an index of 0 is the method's entry. */
		index = eeg_hotspot_take_number(pages, &at);
		if (!eeg_java_add_method(
			    walk,
			    eeg_peek_word(pages,
					  tables.methods + (method - 1) * WORD),
			    index - !!index))
			return false;
	}
	return true;
}

/* A frame that is to be deoptimised returns to its method's stubs, and keeps
 * its true address. */
static uintptr_t true_address(struct eeg_unwinding *walk, uintptr_t blob)
{
	uintptr_t stubs = blob + (uintptr_t)int_at(blob + vm.stubs), address;

	return !walk->context && walk->address + 1 >= stubs &&
			       eeg_unwind_read(
				       walk,
				       walk->sp +
					       (uintptr_t)int_at(
						       blob + vm.original_pc),
				       &address) &&
			       address > code_of(blob) && address <= stubs ?
		       address - 1 :
		       walk->address;
}

/* Another method may come to lie at the same address, but with another id. */
static bool add_compiled(struct eeg_unwinding *walk, uintptr_t blob,
			 bool is_native)
{
	uintptr_t address = is_native ? blob : true_address(walk, blob), id;
	unsigned depth = walk->depth;
	uint64_t key = eeg_mix(eeg_scramble(address),
			       (uint32_t)int_at(blob + vm.compile_id));

	if (!walk->frames &&
	    !eeg_unwind_read(walk, (blob + vm.compile_id) & -WORD, &id))
		return false;
	if (eeg_cache_add_frames(walk, key))
		return true;
	if (!(is_native ?
		      eeg_java_add_method(walk, word_at(blob + vm.method), 0) :
		      add_inlined(walk, blob, address)))
		return false;
	eeg_cache_keep_frames(walk, key, depth);
	return true;
}

static bool leave_by_fp(struct eeg_unwinding *walk)
{
	return eeg_unwind_need_fp(walk) &&
	       eeg_unwind_return(walk, walk->fp + WORD, walk->fp);
}

static bool leave_by_size(struct eeg_unwinding *walk, uintptr_t blob)
{
	uintptr_t top =
		walk->sp + (uintptr_t)int_at(blob + vm.blob_frame_words) * WORD;

	return eeg_unwind_return(walk, top - WORD, top - 2 * WORD);
}

/*
 * A whole frame leaves the stack aligned to 16 bytes. Near a method's ends it
 * is not, with only the return address there; or it has just that and the
 * pushed frame pointer, and the next instruction shows so.
 */
static bool leave_stopped(struct eeg_unwinding *walk, uintptr_t blob)
{
	static const uint32_t pop_rbp = 0x5d, mov_rsp_rbp = 0xec8b48,
			      sub_rsp = 0xec8148, short_form = 0x200;
	uint32_t next =
		(uint32_t)eeg_peek_number(&walk->pages, walk->address, 3);
	bool is_in_prologue = (int64_t)(walk->address - code_of(blob)) <
			      *(const int16_t *)(blob + vm.blob_frame_complete);

	if (walk->sp % (2 * WORD))
		return eeg_unwind_return(walk, walk->sp, 0);
	if ((uint8_t)next == pop_rbp ||
	    (is_in_prologue &&
	     (next == mov_rsp_rbp || (next & ~short_form) == sub_rsp)))
		return eeg_unwind_return(walk, walk->sp + WORD, walk->sp);
	return leave_by_size(walk, blob);
}

static bool leave_stub(struct eeg_unwinding *walk, uintptr_t blob)
{
	if (walk->context &&
	    is_generated(eeg_peek_word(&walk->pages, walk->sp)))
		return eeg_unwind_return(walk, walk->sp, 0);
	return int_at(blob + vm.blob_frame_words) > 0 ?
		       leave_by_size(walk, blob) :
		       leave_by_fp(walk);
}

static bool add_interpreted(struct eeg_unwinding *walk, uintptr_t method,
			    uintptr_t bytecode)
{
	uintptr_t loaders, body, index;
	unsigned depth = walk->depth;
	uint64_t key;

	/* An unloaded class's addresses are reused only by a later one. */
	if (!eeg_unwind_read(walk, vm.loaders, &loaders))
		return false;
	key = eeg_mix(eeg_mix(eeg_scramble(method), bytecode), loaders);
	if (eeg_cache_add_frames(walk, key))
		return true;
	body = eeg_peek_word(&walk->pages, method + vm.body);
	index = bytecode - body - vm.body_size;
	if (bytecode &&
	    index > eeg_peek_number(&walk->pages, body + vm.body_code_size, 2))
		return false;
	if (!eeg_java_add_method(walk, method, bytecode ? (uint32_t)index : 0))
		return false;
	eeg_cache_keep_frames(walk, key, depth);
	return true;
}

static bool step_interpreted(struct eeg_unwinding *walk)
{
	uintptr_t last_sp, method, bytecode, callers_sp;

	if (!eeg_unwind_need_fp(walk))
		return false;
	last_sp = walk->fp + vm.last_sp_slot * WORD;
	/* It is being built, and has its caller's stack pointer at most. */
	if (walk->sp > last_sp - BYTECODE_SLOT * WORD && walk->context)
		return leave_by_fp(walk) && is_interpreters(walk->address);
	if (!eeg_unwind_read(walk, last_sp - METHOD_SLOT * WORD, &method) ||
	    !eeg_unwind_read(walk, last_sp - BYTECODE_SLOT * WORD, &bytecode) ||
	    !eeg_unwind_read(walk, walk->fp + vm.sender_sp_slot * WORD,
			     &callers_sp))
		return false;
	/* The running frame has its bytecode pointer in a register. */
	if (!(walk->context && walk->context->uc_mcontext.gregs[REG_R13] &&
	      add_interpreted(
		      walk, method,
		      (uintptr_t)walk->context->uc_mcontext.gregs[REG_R13])) &&
	    !add_interpreted(walk, method, bytecode) &&
	    !add_interpreted(walk, method, 0))
		return false;
	if (!leave_by_fp(walk))
		return false;
	/* The callee's locals lie between the two. */
	walk->sp = eeg_larger(callers_sp, walk->sp);
	return true;
}

static bool step_in_code_cache(struct eeg_unwinding *walk)
{
	uintptr_t blob;
	bool is_native;

	if (walk->address + 1 == eeg_hotspot_static(vm.call_stub_return))
		return leave_by_fp(walk);
	if (is_interpreters(walk->address))
		return step_interpreted(walk) && is_generated(walk->address);
	blob = blob_at(walk->address);
	if (!blob)
		return false;
	is_native = is_named(&walk->pages, blob, "native nmethod");
	if (!is_native && !is_named(&walk->pages, blob, "nmethod"))
		return leave_stub(walk, blob) && is_generated(walk->address);
	return add_compiled(walk, blob, is_native) &&
	       (walk->context ? leave_stopped : leave_by_size)(walk, blob) &&
	       is_generated(walk->address);
}

/* The tables are filled in by the library's initialisers, and so are read when
 * the first generated code is met. */
static bool has_layout(const struct eeg_rule *rule)
{
	static bool is_claimed;
	const char *refusal;

	if (eeg_hotspot_is_read() || !rule || rule->module ||
	    eeg_swap(&is_claimed, true))
		return eeg_hotspot_is_read();
	refusal = eeg_hotspot_read_layout(&library);
	if (refusal) {
		eeg_store(&eeg_compiler, NULL);
		eeg_notices_add(EEG_NOTICE_UNHOOKED, SUBJECT, refusal);
	}
	return !refusal;
}

static enum eeg_step step(struct eeg_unwinding *walk,
			  const struct eeg_rule *rule)
{
	if (!has_layout(rule)) {
		walk->settled &= !rule;
		return EEG_STEP_DECLINED;
	}
	return !is_generated(walk->address) ? EEG_STEP_DECLINED :
	       step_in_code_cache(walk)	    ? EEG_STEP_TAKEN :
					      EEG_STEP_LOST;
}

const struct eeg_runtime eeg_java = { .language = EEG_LANGUAGE_JAVA,
				      .describe = eeg_java_describe,
				      .step = step };

void eeg_java_examine(const struct eeg_elf_image *image, const char *path)
{
	(void)path;
	if (library.start)
		return;
	library = *image;
	if (eeg_load(&eeg_compiler))
		eeg_notices_add(EEG_NOTICE_UNHOOKED, SUBJECT,
				"the process has another runtime too");
	else
		eeg_store(&eeg_compiler, &eeg_java);
}

/* A program may load it only to see that it is there. */
void eeg_java_notice_unload(void)
{
	if (eeg_is_readable(library.start))
		return;
	eeg_store(&eeg_compiler, NULL);
	library.start = 0;
}
#endif
