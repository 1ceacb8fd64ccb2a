/* SPDX-License-Identifier: Apache-2.0 */
/* Moving a function's first instructions aside, to make room for a jump. */
#include <string.h>

#include "preload/arch/x86_64_probe.h"
#include "preload/probe/patch.h"

#define JUMP 0xe9

struct detour {
	uint8_t entry[16];
	uint8_t code[EEG_DETOUR_BYTES - 40];
	const struct eeg_probe *probe;
	void (*routine)(void);
	uintptr_t return_address;
};

_Static_assert(sizeof(struct detour) == EEG_DETOUR_BYTES, "layout");

struct mover {
	struct detour *detour;
	uint8_t *out;
	const char *refusal;
};

/* Without one, and on older processors, the instruction does nothing. */
bool eeg_arch_has_shadow_stack(void)
{
	uint64_t pointer = 0;

	__asm__ volatile("rdsspq %0" : "+r"(pointer));
	return pointer;
}

static void put_bytes(struct mover *mover, const void *bytes, size_t size)
{
	memcpy(mover->out, bytes, size);
	mover->out += size;
}

/* Fills a field so that it leads to `target` from the instruction's end. */
static void aim(struct mover *mover, uint8_t *field, uintptr_t target)
{
	int64_t distance = (int64_t)(target - (uintptr_t)mover->out);
	int32_t stored = (int32_t)distance;

	if (stored != distance)
		mover->refusal =
			"what it refers to is too far from any free memory";
	memcpy(field, &stored, sizeof(stored));
}

static void put_relative(struct mover *mover, const void *opcode, size_t size,
			 const void *target)
{
	put_bytes(mover, opcode, size);
	mover->out += sizeof(int32_t);
	aim(mover, mover->out - sizeof(int32_t), (uintptr_t)target);
}

static void put_jump(struct mover *mover, uintptr_t target)
{
	put_relative(mover, (uint8_t[]){ JUMP }, 1, (void *)target);
}

static void put_push(struct mover *mover, const void *word)
{
	put_relative(mover, (uint8_t[]){ 0xff, 0x35 }, 2, word);
}

static void copy_instruction(struct mover *mover, const cs_insn *instruction)
{
	const x86_op_mem *memory = eeg_memory_operand(instruction);
	size_t field = instruction->detail->x86.encoding.modrm_offset + 1;
	uint8_t *copy = mover->out;
	int32_t displacement = 0;

	put_bytes(mover, instruction->bytes, instruction->size);
	if (!memory ||
	    (memory->base != X86_REG_RIP && memory->base != X86_REG_EIP))
		return;
	if (field + sizeof(displacement) <= instruction->size)
		memcpy(&displacement, copy + field, sizeof(displacement));
	if (memory->base == X86_REG_EIP || (copy[field - 1] & 0xc7) != 5 ||
	    displacement != memory->disp)
		mover->refusal = "an operand at its start cannot be moved";
	else
		aim(mover, copy + field,
		    instruction->address + instruction->size +
			    (uintptr_t)memory->disp);
}

/* It must return into the function, where unwind tables and stacks expect it.
 */
static void move_call(struct mover *mover, const cs_insn *instruction,
		      uintptr_t target)
{
	const cs_x86 *x86 = &instruction->detail->x86;
	const x86_op_mem *memory = eeg_memory_operand(instruction);
	uint8_t *copy;

	mover->detour->return_address =
		instruction->address + instruction->size;
	put_push(mover, &mover->detour->return_address);
	if (target) {
		put_jump(mover, target);
		return;
	}
	if (memory ? memory->base == X86_REG_RSP :
		     x86->operands[0].reg == X86_REG_RSP)
		mover->refusal = "it starts with a call through the stack";
	copy = mover->out;
	copy_instruction(mover, instruction);
	/* From FF /2, a call, to FF /4, a jump. */
	copy[x86->encoding.modrm_offset] ^= (0x2 ^ 0x4) << 3;
}

static void move_instruction(struct mover *mover, const cs_insn *instruction)
{
	const uint8_t *opcode = instruction->detail->x86.opcode;
	uint8_t condition =
		opcode[0] == 0x0f ? opcode[1] ^ 0x80 : opcode[0] ^ 0x70;
	uintptr_t target = eeg_branch_target(instruction);

	if (instruction->id == X86_INS_CALL)
		move_call(mover, instruction, target);
	else if (target && instruction->id == X86_INS_JMP)
		put_jump(mover, target);
	else if (target && condition < 16)
		put_relative(mover, (uint8_t[]){ 0x0f, 0x80 | condition }, 2,
			     (void *)target);
	else if (target || instruction->id == X86_INS_INT3 ||
		 instruction->id == X86_INS_LCALL)
		mover->refusal = "an instruction at its start cannot be moved";
	else
		copy_instruction(mover, instruction);
}

static bool is_padding(const cs_insn *instruction)
{
	return instruction->id == X86_INS_NOP ||
	       instruction->id == X86_INS_INT3;
}

static bool leaves(const cs_insn *instruction)
{
	return instruction->id == X86_INS_RET ||
	       instruction->id == X86_INS_JMP || instruction->id == X86_INS_UD2;
}

/* A function that is shorter than a jump may borrow the padding after it. */
static void displace(struct mover *mover, struct eeg_patch *patch,
		     uintptr_t limit)
{
	bool left = false;

	while (!mover->refusal && patch->displaced < EEG_JUMP_BYTES) {
		const cs_insn *instruction = eeg_decode_instruction(
			patch->address + patch->displaced, limit);

		if (left || patch->displaced >= patch->size) {
			if (!instruction || !is_padding(instruction) || !left)
				mover->refusal =
					"it is too short to hold a jump";
		} else if (!instruction) {
			mover->refusal = "capstone does not know an "
					 "instruction at its start";
		} else if (mover->detour->return_address) {
			mover->refusal = "a call at its start would return "
					 "into the patch";
		} else {
			move_instruction(mover, instruction);
			left = leaves(instruction);
		}
		patch->displaced += instruction ? instruction->size : 0;
	}
}

void eeg_arch_build_detour(struct eeg_patch *patch,
			   const struct eeg_elf_image *image,
			   struct eeg_probe *probe)
{
	struct detour *detour = (void *)patch->detour;
	struct mover mover = { detour, detour->entry, NULL };
	uintptr_t end = patch->address + patch->size;
	uintptr_t next = eeg_elf_functions_around(image, end - 1).after;
	uintptr_t aligned = (end + 15) & -(uintptr_t)16;

	detour->probe = probe;
	detour->routine = eeg_arch_probe_entry;
	put_bytes(&mover, (uint8_t[]){ 0x55 }, 1); /* push %rbp */
	put_push(&mover, &detour->probe);
	put_relative(&mover, (uint8_t[]){ 0xff, 0x25 }, 2, &detour->routine);
	mover.out = detour->code;
	displace(&mover, patch, next && next < aligned ? next : aligned);
	put_jump(&mover, patch->address + patch->displaced);
	probe->code = (uintptr_t)detour->code;
	/* Only to learn whether the patch will reach. */
	aim(&mover, mover.out, patch->address - EEG_DETOUR_BYTES);
	patch->refusal = mover.refusal;
}

void eeg_arch_apply_patch(const struct eeg_patch *patch)
{
	uint32_t distance = (uint32_t)((uintptr_t)patch->detour -
				       patch->address - EEG_JUMP_BYTES);
	uint64_t word;

	memcpy(&word, (void *)patch->address, sizeof(word));
	word = (word & UINT64_MAX << 8 * EEG_JUMP_BYTES) |
	       (uint64_t)distance << 8 | JUMP;
	/* One store, in case a thread that a constructor started comes by. */
	__asm__ volatile("movq %1, (%0)"
			 :
			 : "r"(patch->address), "r"(word)
			 : "memory");
}
