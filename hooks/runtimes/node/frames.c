/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Stepping through V8's frames on x86-64. They all keep a frame pointer. Below
 * it, a function's has its context and the function itself, and any other a
 * small integer. Where in the function it stands depends on what runs it:
 *
 *   the interpreter   the frame has the bytecode, and an offset in that
 *   baseline code     a table leads from the address to that offset
 *   optimised code    a table leads to the source, with what is inlined there
 */
#include "hooks/runtimes/node/code.h"
#include "hooks/runtimes/node/functions.h"
#include "hooks/runtimes/node/node.h"
#include "hooks/runtimes/node/objects.h"
#include "hooks/runtimes/node/timers.h"
#include "preload/admission.h"
#include "preload/clock.h"
#include "preload/dynamic.h"

#if EEG_ARCH_PATCHES
#define v8 eeg_v8
#define WORD sizeof(uintptr_t)
#define SUBJECT "JavaScript frames"
/*
 * Nothing tells when code is freed, and other code takes its place. So a stack
 * is remembered for some 20 ms, which is too short for that; and a frame, which
 * is also known by its function, for about a second.
 */
#define STACK_LIFE_BITS 26
#define FRAME_LIFE_BITS 32

static struct eeg_elf_image library;
static uintptr_t era;
static uintptr_t some_map;

static bool is_in_library(uintptr_t address)
{
	return address >= library.start && address < library.end;
}

static uint64_t key_of(uintptr_t address)
{
	return eeg_mix(eeg_scramble(address),
		       eeg_load(&era) >> (FRAME_LIFE_BITS - STACK_LIFE_BITS));
}

/* V8 also maps its builtins beside the compiled code, where the search for a
 * header is long. */
static bool find_code(struct eeg_unwinding *walk, uintptr_t address,
		      struct eeg_v8_code *code)
{
	uint64_t key = address / EEG_PAGE;
	bool is_found;

	*code = (struct eeg_v8_code){ 0 };
	if (is_in_library(address) || eeg_cache_get(key_of(key)) ||
	    !eeg_load(&some_map))
		return false;
	is_found = eeg_v8_find_code(&walk->pages, address, eeg_load(&some_map),
				    code);
	/* Any other address may be of a page that has yet to get its code. */
	if (!code->header && address == walk->address)
		eeg_cache_put(key_of(key), true);
	return is_found;
}

/* 0 unless the frame is whole, and a function's. */
static uintptr_t shared_in_frame(struct eeg_unwinding *walk)
{
	struct eeg_pages *pages = &walk->pages;
	uintptr_t slot = walk->fp + (uintptr_t)v8.function_slot, shared;

	if (slot < walk->sp ||
	    !(eeg_peek_word(pages, walk->fp + (uintptr_t)v8.context_slot) & 1))
		return 0;
	shared = eeg_v8_field(pages, eeg_peek_word(pages, slot), v8.shared);
	return shared & 1 ? shared : 0;
}

static bool is_function(struct eeg_unwinding *walk, uintptr_t shared)
{
	if (eeg_v8_type(&walk->pages, shared) != v8.shared_type)
		return false;
	eeg_store(&some_map, eeg_v8_field(&walk->pages, shared, 0));
	return true;
}

static int32_t interpreted_position(struct eeg_unwinding *walk,
				    uintptr_t bytecode, uintptr_t offset)
{
	if (offset & 1 ||
	    eeg_v8_type(&walk->pages, bytecode) != v8.bytecode_type)
		return -1;
	return eeg_v8_bytecode_position(&walk->pages, bytecode,
					eeg_v8_integer(offset) -
						v8.bytecode_start + 1);
}

static bool add_compiled(struct eeg_unwinding *walk,
			 const struct eeg_v8_code *code, uintptr_t shared)
{
	if (code->shared)
		return eeg_v8_add_optimised(walk, code);
	return eeg_node_add_function(
		walk, shared,
		code->bytecode ? eeg_v8_baseline_position(&walk->pages, code,
							  walk->address) :
				 -1);
}

/* The running frame has its offset in a register, beside its bytecode. */
static bool add_interpreted(struct eeg_unwinding *walk, uintptr_t shared)
{
	const greg_t *registers =
		walk->context ? walk->context->uc_mcontext.gregs : NULL;
	uintptr_t bytecode, offset;
	unsigned depth = walk->depth;
	int32_t position;
	uint64_t key;

	if (!eeg_unwind_read(walk, walk->fp + (uintptr_t)v8.bytecode_slot,
			     &bytecode) ||
	    !eeg_unwind_read(walk, walk->fp + (uintptr_t)v8.offset_slot,
			     &offset))
		return false;
	if (registers && (uintptr_t)registers[REG_R12] == bytecode)
		offset = (uintptr_t)registers[REG_R9] << 32;
	key = key_of(eeg_mix(eeg_mix(eeg_scramble(shared), bytecode), offset));
	if (eeg_cache_add_frames(walk, key))
		return true;
	if (!is_function(walk, shared))
		return true;
	position = interpreted_position(walk, bytecode, offset);
	if (!eeg_node_add_function(walk, shared, position))
		return false;
	/* The collector may be moving its table of lines at this moment. */
	if (position >= 0)
		eeg_cache_keep_frames(walk, key, depth);
	return true;
}

static bool add_frame(struct eeg_unwinding *walk, uintptr_t shared)
{
	uint64_t key = key_of(eeg_mix(eeg_scramble(walk->address), shared));
	unsigned depth = walk->depth;
	struct eeg_v8_code code;

	if (eeg_cache_add_frames(walk, key))
		return true;
	if (!eeg_load(&some_map) && !is_function(walk, shared))
		return true;
	if (!find_code(walk, walk->address, &code))
		return add_interpreted(walk, shared);
	if (!add_compiled(walk, &code, shared))
		return false;
	eeg_cache_keep_frames(walk, key, depth);
	return true;
}

static bool is_frames_own(struct eeg_unwinding *walk,
			  const struct eeg_v8_code *code, uintptr_t shared)
{
	return code->shared ?
		       code->shared == shared :
		       code->bytecode &&
			       code->bytecode ==
				       eeg_peek_word(
					       &walk->pages,
					       walk->fp +
						       (uintptr_t)v8
							       .bytecode_slot);
}

/*
 * Many builtins make no frame, and a function has none at its ends. The frame
 * pointer is then its caller's, and the return address is on top of the stack,
 * or under the pushed frame pointer.
 */
static enum eeg_step step_stopped(struct eeg_unwinding *walk, uintptr_t shared)
{
	uintptr_t slot =
		walk->sp +
		(eeg_peek_word(&walk->pages, walk->sp) == walk->fp) * WORD;
	struct eeg_v8_code code, caller;

	if (find_code(walk, walk->address, &code) &&
	    is_frames_own(walk, &code, shared))
		return EEG_STEP_DECLINED;
	if (code.shared && !eeg_v8_add_optimised(walk, &code))
		return EEG_STEP_LOST;
	if (walk->sp > walk->fp + (uintptr_t)v8.function_slot)
		return EEG_STEP_DECLINED;
	if (code.start ||
	    (shared &&
	     find_code(walk, eeg_peek_word(&walk->pages, slot), &caller) &&
	     is_frames_own(walk, &caller, shared)))
		return eeg_unwind_return(walk, slot, 0) ? EEG_STEP_TAKEN :
							  EEG_STEP_LOST;
	return EEG_STEP_DECLINED;
}

static enum eeg_step step(struct eeg_unwinding *walk,
			  const struct eeg_rule *rule)
{
	uintptr_t shared, now;
	enum eeg_step taken;

	if (!rule || (rule->module && !is_in_library(walk->address)) ||
	    !eeg_unwind_need_fp(walk))
		return EEG_STEP_DECLINED;
	now = eeg_ticks() >> STACK_LIFE_BITS;
	if (eeg_load(&era) != now)
		eeg_store(&era, now);
	if (!eeg_unwind_read(walk, (uintptr_t)&era, &now))
		return EEG_STEP_LOST;
	shared = shared_in_frame(walk);
	if (walk->context && (taken = step_stopped(walk, shared)))
		return taken;
	return (!shared || add_frame(walk, shared)) &&
			       eeg_unwind_return(walk, walk->fp + WORD,
						 walk->fp) ?
		       EEG_STEP_TAKEN :
		       EEG_STEP_LOST;
}

const struct eeg_runtime eeg_node = { .language = EEG_LANGUAGE_JAVASCRIPT,
				      .describe = eeg_node_describe,
				      .step = step };

void eeg_node_examine(const struct eeg_elf_image *image, const char *path)
{
	const char *refusal;

	if (library.start || !eeg_find_export(image, "node_module_register"))
		return;
	library = *image;
	refusal = eeg_load(&eeg_compiler) ?
			  "the process has another runtime too" :
			  eeg_v8_read_layout(image,
					     *path ? path : "/proc/self/exe");
	if (refusal) {
		eeg_notice(EEG_NOTICE_UNHOOKED, SUBJECT, refusal);
		return;
	}
	eeg_store(&eeg_compiler, &eeg_node);
	eeg_node_watch_timers();
}
#endif
