/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/unwind.h"

#include <string.h>

#include "preload/runtime.h"

/* A native frame reads its frame pointer, CFA and return address at most. */
#define MAX_STEPS (EEG_STACK_MAX + 16)
#define MAX_CHECKS (3 * MAX_STEPS + 2)
/* No runtime's frame is larger. */
#define FRAME_BYTES_MAX (1 << 20)

const struct eeg_runtime *eeg_interpreter, *eeg_compiler;

static uintptr_t *page_memory(struct eeg_writer *writer, uintptr_t address)
{
	return &writer->readable_pages[address / EEG_PAGE %
				       EEG_COUNT_OF(writer->readable_pages)];
}

/* Unwind tables can be wrong, so a page is tried before its first use. */
bool eeg_unwind_read(struct eeg_unwinding *walk, uintptr_t slot,
		     uintptr_t *value)
{
	uintptr_t *known = page_memory(walk->writer, slot);

	if (slot % sizeof(*value) || slot < EEG_PAGE)
		return false;
	if (*known != slot / EEG_PAGE) {
		if (!eeg_is_readable(slot))
			return false;
		*known = slot / EEG_PAGE;
	}
	*value = *(const uintptr_t *)slot;
	if (walk->next_check + 1 <
	    walk->writer->checks + walk->writer->checks_used + MAX_CHECKS)
		*walk->next_check++ =
			(struct eeg_stack_check){ (const uintptr_t *)slot,
						  *value };
	else
		walk->settled = false;
	return true;
}

/* The frame pointer is checked only where something depends on it. */
static bool load_fp(struct eeg_unwinding *walk)
{
	if (walk->fp_lost ||
	    (walk->fp_slot && !eeg_unwind_read(walk, walk->fp_slot, &walk->fp)))
		return false;
	walk->fp_slot = 0;
	return true;
}

bool eeg_unwind_need_fp(struct eeg_unwinding *walk)
{
	return load_fp(walk) && walk->fp - walk->sp < FRAME_BYTES_MAX &&
	       walk->fp % sizeof(walk->fp) == 0;
}

bool eeg_unwind_return(struct eeg_unwinding *walk, uintptr_t slot,
		       uintptr_t fp_slot)
{
	uintptr_t next;

	if (slot < walk->sp || !eeg_unwind_read(walk, slot, &next))
		return false;
	walk->address = eeg_true_return(next) - 1;
	walk->sp = slot + sizeof(slot);
	walk->context = NULL;
	if (fp_slot) {
		walk->fp_slot = fp_slot;
		walk->fp_lost = false;
	}
	return true;
}

static bool locate(struct eeg_unwinding *walk, unsigned base, int32_t offset,
		   uintptr_t cfa, uintptr_t *address)
{
	if (base == EEG_BASE_FP && !load_fp(walk))
		return false;
	*address = base == EEG_BASE_SP ? walk->sp :
		   base == EEG_BASE_FP ? walk->fp :
					 cfa;
	*address += (uintptr_t)(intptr_t)offset;
	return base != EEG_BASE_NONE;
}

static bool step(struct eeg_unwinding *walk, const struct eeg_rule *rule)
{
	uintptr_t cfa, slot, next;

	if (!locate(walk, rule->cfa_base, rule->cfa_offset, 0, &cfa) ||
	    ((rule->flags & EEG_RULE_CFA_INDIRECT) &&
	     !eeg_unwind_read(walk, cfa, &cfa)))
		return false;
	cfa += rule->flags & EEG_RULE_CFA_ABOVE ? sizeof(cfa) : 0;
	if ((cfa <= walk->sp && !(rule->flags & EEG_RULE_SIGNAL)) ||
	    !locate(walk, rule->return_base, rule->return_offset, cfa, &slot) ||
	    !eeg_unwind_read(walk, slot, &next))
		return false;
	if (rule->fp_base != EEG_BASE_SAME) {
		walk->fp_lost = !locate(walk, rule->fp_base, rule->fp_offset,
					cfa, &slot);
		walk->fp_slot = slot;
	}
	walk->sp = cfa;
	walk->context = NULL;
	/* A return address may already belong to the next line or function. */
	walk->address = rule->flags & EEG_RULE_SIGNAL ?
				next :
				eeg_true_return(next) - 1;
	return true;
}

struct eeg_frame eeg_frame_at(uintptr_t address, const struct eeg_rule *rule)
{
	return (struct eeg_frame){
		.module = rule->module,
		.offset =
			rule->module ? rule->offset : address & UINT64_MAX >> 8,
	};
}

void eeg_unwind_add(struct eeg_unwinding *walk, struct eeg_frame frame)
{
	if (walk->depth == EEG_STACK_MAX)
		return;
	if (walk->frames)
		walk->frames[walk->depth++] =
			(struct eeg_interrupted_frame){ frame, walk->address,
							walk->sp };
	else
		walk->writer->frames[walk->depth++] = frame;
}

/* Generated code comes and goes, so no rule is kept for it. */
static enum eeg_step find_rule(struct eeg_unwinding *walk,
			       struct eeg_rule *rule)
{
	const struct eeg_runtime *compiler = eeg_load(&eeg_compiler);
	enum eeg_step taken =
		compiler ? compiler->step(walk, NULL) : EEG_STEP_DECLINED;

	if (taken)
		return taken;
	eeg_rule_for(walk->writer, walk->address, rule);
	return compiler && !rule->cfa_base && !rule->flags ?
		       compiler->step(walk, rule) :
		       EEG_STEP_DECLINED;
}

static enum eeg_stack_end unwind(struct eeg_unwinding *walk)
{
	const struct eeg_runtime *interpreter = eeg_load(&eeg_interpreter);

	for (int i = 0; i < MAX_STEPS && walk->depth < EEG_STACK_MAX; i++) {
		struct eeg_rule rule = { 0 };
		enum eeg_step taken;

		walk->in_interpreter |= interpreter &&
					walk->address >= interpreter->start &&
					walk->address < interpreter->end;
		if (walk->address == UINTPTR_MAX)
			return EEG_STACK_WHOLE;
		taken = find_rule(walk, &rule);
		if (taken == EEG_STEP_TAKEN)
			continue;
		if (taken == EEG_STEP_LOST)
			break;
		walk->in_signal_handler |= rule.flags & EEG_RULE_SIGNAL;
		if (!(rule.flags & EEG_RULE_RECORDER))
			eeg_unwind_add(walk,
				       eeg_frame_at(walk->address, &rule));
		if (rule.flags & EEG_RULE_OUTERMOST)
			return EEG_STACK_WHOLE;
		walk->settled &= !(rule.flags & EEG_RULE_UNSETTLED);
		if (!step(walk, &rule))
			break;
	}
	return EEG_STACK_CUT;
}

static struct eeg_stack_check *room_for_checks(struct eeg_writer *writer)
{
	if (writer->checks_used + MAX_CHECKS > EEG_MEMO_CHECKS) {
		memset(writer->memo, 0, sizeof(writer->memo));
		writer->checks_used = 0;
	}
	return writer->checks + writer->checks_used;
}

unsigned eeg_unwind_interrupted(struct eeg_writer *writer,
				const ucontext_t *context,
				struct eeg_interrupted_frame *frames,
				enum eeg_stack_end *end)
{
	struct eeg_registers from = eeg_arch_registers(context);
	struct eeg_unwinding walk = { .writer = writer,
				      .next_check = room_for_checks(writer),
				      .address = from.pc,
				      .sp = from.sp,
				      .fp = from.fp,
				      .context = context,
				      .frames = frames };

	/* Between calls, unwind tables are wrong more often, and stacks come
	 * and go. */
	memset(writer->readable_pages, 0, sizeof(writer->readable_pages));
	*end = unwind(&walk);
	return walk.depth;
}

enum eeg_stack_end eeg_unwind_call(struct eeg_unwinding *walk,
				   struct eeg_writer *writer,
				   const uintptr_t *frame)
{
	*walk = (struct eeg_unwinding){
		.writer = writer,
		.next_check = room_for_checks(writer),
		.address = eeg_true_return(frame[1]) - 1,
		.sp = EEG_STACK_ABOVE(frame),
		.fp_slot = (uintptr_t)frame,
		.settled = true,
	};
	*walk->next_check++ = (struct eeg_stack_check){ frame + 1, frame[1] };
	*page_memory(writer, (uintptr_t)frame) = (uintptr_t)frame / EEG_PAGE;
	return unwind(walk);
}
