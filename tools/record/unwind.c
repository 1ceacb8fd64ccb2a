/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/record/unwind.h"

#include <dwarf.h>
#include <string.h>

#include "preload/attach_request.h"
#include "tools/record/frame_pointer.h"

#define OPERANDS_MAX 16
#define COPIED_BYTES (256 << 10)

struct machine {
	uint64_t registers[EEG_REGISTER_COUNT]; /* by DWARF number */
	uint64_t frame;				/* the CFA */
	uint64_t stack_start;
	uint32_t unknown; /* a bit for each register */
	const eeg_code_map *map;
	struct eeg_cursor stack;
};

static bool load(const struct machine *machine, uint64_t address,
		 uint64_t *value)
{
	uint64_t offset = address - machine->stack_start;

	if (offset > machine->stack.left ||
	    machine->stack.left - offset < sizeof(*value))
		return false;
	memcpy(value, machine->stack.next + offset, sizeof(*value));
	return true;
}

static bool push(const struct machine *machine, const Dwarf_Op *step,
		 uint64_t *value)
{
	uint64_t number =
		step->atom == DW_OP_bregx || step->atom == DW_OP_regx ?
			step->number :
			(uint64_t)step->atom - DW_OP_breg0;

	if (step->atom >= DW_OP_lit0 && step->atom <= DW_OP_lit31)
		*value = step->atom - DW_OP_lit0;
	else if (step->atom >= DW_OP_const1u && step->atom <= DW_OP_consts)
		*value = step->number;
	else if (step->atom == DW_OP_call_frame_cfa)
		*value = machine->frame;
	else if (number < EEG_REGISTER_COUNT &&
		 !(machine->unknown >> number & 1))
		*value = machine->registers[number] +
			 (step->atom == DW_OP_bregx ? step->number2 :
			  step->atom == DW_OP_regx  ? 0 :
						      step->number);
	else
		return false;
	return true;
}

static bool combine(uint8_t operation, uint64_t *left, uint64_t right)
{
	if (operation == DW_OP_plus)
		*left += right;
	else if (operation == DW_OP_minus)
		*left -= right;
	else if (operation == DW_OP_and)
		*left &= right;
	else if (operation == DW_OP_shl)
		*left <<= right % 64;
	else if (operation == DW_OP_ge)
		*left = (int64_t)*left >= (int64_t)right;
	else
		return false;
	return true;
}

/* The operations that compilers, PLTs and signal frames use. */
static bool evaluate(const struct machine *machine, const Dwarf_Op *steps,
		     size_t count, uint64_t *result)
{
	uint64_t operands[OPERANDS_MAX] = { 0 };
	size_t top = 0;

	for (const Dwarf_Op *step = steps;
	     step < steps + count && step->atom != DW_OP_stack_value; step++) {
		if (top && step->atom == DW_OP_plus_uconst)
			operands[top - 1] += step->number;
		else if (top && step->atom == DW_OP_deref &&
			 load(machine, operands[top - 1], &operands[top - 1]))
			continue;
		else if (top > 1 && combine(step->atom, &operands[top - 2],
					    operands[top - 1]))
			top--;
		else if (top == OPERANDS_MAX ||
			 !push(machine, step, &operands[top++]))
			return false;
	}
	*result = operands[top - (top > 0)];
	return top;
}

enum recovery {
	RECOVERED,
	UNCHANGED,
	LOST,
};

static enum recovery recover(const struct machine *machine, Dwarf_Frame *rule,
			     int number, uint64_t *value)
{
	Dwarf_Op room[3], *steps;
	size_t count;

	if (dwarf_frame_register(rule, number, room, &steps, &count))
		return LOST;
	if (!count)
		return UNCHANGED;
	if (!evaluate(machine, steps, count, value))
		return LOST;
	if (steps[count - 1].atom == DW_OP_stack_value ||
	    steps->atom == DW_OP_regx)
		return RECOVERED;
	return load(machine, *value, value) ? RECOVERED : LOST;
}

/* UNCHANGED at the outermost frame. */
static enum recovery step_out(struct machine *machine, Dwarf_Frame *rule)
{
	uint64_t caller[EEG_REGISTER_COUNT];
	uint32_t unknown = machine->unknown;
	enum recovery recovery;
	Dwarf_Op *steps;
	size_t count;

	if (dwarf_frame_cfa(rule, &steps, &count) ||
	    !evaluate(machine, steps, count, &machine->frame))
		return LOST;
	recovery = recover(machine, rule, EEG_DWARF_PC, &caller[EEG_DWARF_PC]);
	if (recovery != RECOVERED)
		return recovery;
	/* In an epilogue, a saved register is below the stack because it is
	 * back in place. */
	for (int number = 0; number < EEG_DWARF_PC; number++)
		if (recover(machine, rule, number, &caller[number]) ==
		    RECOVERED)
			unknown &= ~(1U << number);
		else
			caller[number] = number == EEG_DWARF_SP ?
						 machine->frame :
						 machine->registers[number];
	memcpy(machine->registers, caller, sizeof(caller));
	machine->unknown = unknown;
	return caller[EEG_DWARF_PC] ? RECOVERED : UNCHANGED;
}

/* Go's functions save no register for their callers. */
static enum recovery step_out_of_go(struct machine *machine,
				    const struct eeg_go_frame *frame)
{
	uint64_t slot = machine->registers[EEG_DWARF_SP] + frame->size;

	if (frame->caller == EEG_GO_CALLER_NONE)
		return UNCHANGED;
	if (frame->caller == EEG_GO_CALLER_UNKNOWN ||
	    !load(machine, slot, &machine->registers[EEG_DWARF_PC]))
		return LOST;
	machine->registers[EEG_DWARF_SP] = slot + sizeof(slot);
	return RECOVERED;
}

static void need_frame_pointer(struct machine *machine, Dwarf_Frame *rule,
			       uint64_t address)
{
	uint64_t sp = machine->registers[EEG_DWARF_SP],
		 used = sp - machine->stack_start, distance;
	Dwarf_Op *steps;
	size_t count;

	if (!(machine->unknown >> EEG_DWARF_FP & 1) ||
	    dwarf_frame_cfa(rule, &steps, &count) || count != 1 ||
	    steps->number != EEG_DWARF_FP || used > machine->stack.left ||
	    !eeg_find_frame_pointer(machine->map, address,
				    eeg_cursor_over(machine->stack.next + used,
						    machine->stack.left - used),
				    &distance))
		return;
	machine->registers[EEG_DWARF_FP] = sp + distance;
	machine->unknown &= ~(1U << EEG_DWARF_FP);
}

static enum recovery step_out_of(struct machine *machine,
				 const struct eeg_code *code, uint64_t address,
				 bool *was_interrupted)
{
	struct eeg_go_frame frame;
	Dwarf_Frame *rule;

	if (eeg_go_frame_at(&code->binary->go, address - code->base, &frame)) {
		*was_interrupted = frame.is_injected;
		return step_out_of_go(machine, &frame);
	}
	rule = eeg_rule_at(code->binary, address - code->base);
	if (!rule)
		return LOST;
	dwarf_frame_info(rule, NULL, NULL, was_interrupted);
	need_frame_pointer(machine, rule, address);
	return step_out(machine, rule);
}

static struct eeg_view_frame frame_in(struct eeg_view *view,
				      struct eeg_code *code, uint64_t address)
{
	if (!code)
		return (struct eeg_view_frame){ 0, address };
	if (!code->module)
		code->module = eeg_view_module(view, code->binary->path,
					       code->binary->build_id,
					       code->base, code->start,
					       code->base + code->binary->end);
	return (struct eeg_view_frame){ code->module, address - code->base };
}

static void unwind(struct eeg_unwound *stack, struct machine *machine)
{
	enum recovery recovery = RECOVERED;
	bool was_interrupted = true;

	stack->depth = stack->is_in_hook = false;
	machine->stack_start = machine->registers[EEG_DWARF_SP];
	for (int i = 0; recovery == RECOVERED && i < EEG_STACK_MAX; i++) {
		/* A return address may already belong to the next line or
		 * function. */
		uint64_t address =
			machine->registers[EEG_DWARF_PC] - !was_interrupted;
		struct eeg_code *code = eeg_code_at(machine->map, address);
		bool is_ours = code && eeg_binary_is(code->binary, EEG_LIBRARY);

		/* A thread that the library started has it further out. */
		stack->is_in_hook |=
			is_ours &&
			(!stack->depth ||
			 eeg_is_libc(stack->frames[stack->depth - 1].code));
		/* The library's frames count only where the time is spent in
		 * them. */
		if (!stack->depth || !is_ours) {
			stack->frames[stack->depth].address = address;
			stack->frames[stack->depth].was_interrupted =
				was_interrupted;
			stack->frames[stack->depth++].code = code;
		}
		recovery = code ? step_out_of(machine, code, address,
					      &was_interrupted) :
				  LOST;
	}
	stack->is_whole = recovery == UNCHANGED;
}

static void take_registers(struct machine *machine, const uint64_t *registers)
{
	static const uint8_t numbers[] = { EEG_DWARF_NUMBERS };

	for (size_t i = 0; i < EEG_COUNT_OF(numbers); i++)
		machine->registers[numbers[i]] = registers[i];
}

static void unwind_thread(struct eeg_unwound *stack, struct machine *machine,
			  uint32_t tid)
{
	static uint8_t copy[COPIED_BYTES];

	machine->stack = eeg_cursor_over(
		copy, eeg_read_memory(tid, machine->registers[EEG_DWARF_SP],
				      copy, sizeof(copy)));
	unwind(stack, machine);
}

void eeg_unwind_stopped(struct eeg_unwound *stack, const eeg_code_map *map,
			uint32_t tid, const uint64_t *registers)
{
	struct machine machine = { .map = map };

	take_registers(&machine, registers);
	unwind_thread(stack, &machine, tid);
}

void eeg_unwind_sleeper(struct eeg_unwound *stack, const eeg_code_map *map,
			uint32_t tid, const struct eeg_system_call *call)
{
	struct machine machine = { .map = map,
				   .unknown = ~(1U << EEG_DWARF_SP |
						1U << EEG_DWARF_PC) };

	*stack = (struct eeg_unwound){ 0 };
	machine.registers[EEG_DWARF_SP] = call->sp;
	machine.registers[EEG_DWARF_PC] = call->pc;
	if (EEG_SAMPLED_REGISTERS)
		unwind_thread(stack, &machine, tid);
}

bool eeg_is_in_libc(const struct eeg_unwound *stack, const char *part)
{
	return eeg_was_in_libc(stack, 0, part);
}

bool eeg_was_in_libc(const struct eeg_unwound *stack, size_t from,
		     const char *part)
{
	for (size_t i = from;
	     i < stack->depth && eeg_is_libc(stack->frames[i].code); i++)
		if (!*part ||
		    eeg_export_has(stack->frames[i].code->binary,
				   stack->frames[i].address -
					   stack->frames[i].code->base,
				   part))
			return true;
	return false;
}

uint32_t eeg_site_of_call(struct eeg_view *view, unsigned call,
			  const struct eeg_unwound *stack,
			  const struct eeg_mapped_binary *interpreter,
			  const struct eeg_view_frame *script,
			  size_t script_depth)
{
	struct eeg_view_frame frames[EEG_STACK_MAX];
	size_t first = 0, depth = 0;

	while (first < stack->depth && eeg_is_libc(stack->frames[first].code))
		first++;
	for (size_t i = first < stack->depth ? first : 0;
	     i < stack->depth && depth + script_depth < EEG_STACK_MAX; i++) {
		struct eeg_code *code = stack->frames[i].code;

		if (script_depth && code && code->binary == interpreter)
			break;
		frames[depth++] =
			frame_in(view, code, stack->frames[i].address);
	}
	memcpy(frames + depth, script, script_depth * sizeof(*script));
	return eeg_view_site(view, call,
			     stack->is_whole || script_depth ? EEG_STACK_WHOLE :
							       EEG_STACK_CUT,
			     frames, depth + script_depth);
}

uint32_t eeg_unwind_sample(struct eeg_view *view, const eeg_code_map *map,
			   unsigned call, const uint64_t *registers,
			   struct eeg_cursor bytes)
{
	struct machine machine = { .map = map, .stack = bytes };
	struct eeg_view_frame frames[EEG_STACK_MAX];
	struct eeg_unwound stack;

	take_registers(&machine, registers);
	unwind(&stack, &machine);
	for (size_t i = 0; i < stack.depth; i++)
		frames[i] = frame_in(view, stack.frames[i].code,
				     stack.frames[i].address);
	return eeg_view_site(view, call,
			     stack.is_whole ? EEG_STACK_WHOLE : EEG_STACK_CUT,
			     frames, stack.depth);
}
