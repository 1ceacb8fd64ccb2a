/* SPDX-License-Identifier: Apache-2.0 */
/* Capstone, loaded privately and only when a probe is asked for. */
#include <cpuid.h>

#include "preload/arch/x86_64_probe.h"
#include "preload/dynamic.h"
#include "preload/private_library.h"
#include "preload/probe/patch.h"

#define XSAVE_BYTES_WITH_AVX 832
#define XSAVE_BYTES_WITH_AVX512 2688

static __typeof__(cs_disasm_iter) *decode;
static csh decoder;
static cs_insn *decoded;

static bool size_vector_state(void)
{
	unsigned features = 0, enabled, unused;

	__get_cpuid(1, &unused, &unused, &features, &unused);
	if (!(features & bit_OSXSAVE))
		return false;
	__asm__("xgetbv" : "=a"(enabled), "=d"(unused) : "c"(0));
	eeg_vector_state_bytes =
		enabled & 0xe0 ? XSAVE_BYTES_WITH_AVX512 : XSAVE_BYTES_WITH_AVX;
	return true;
}

bool eeg_arch_start_patching(void)
{
	struct eeg_elf_image library;
	__typeof__(cs_open) *open;
	__typeof__(cs_option) *set;
	__typeof__(cs_malloc) *allocate;

	if (!eeg_load_private_library(&library,
				      "libcapstone.so." EEG_QUOTE(CS_API_MAJOR),
				      &(struct eeg_import){ 0 }))
		return false;
	open = eeg_find_export(&library, "cs_open");
	set = eeg_find_export(&library, "cs_option");
	allocate = eeg_find_export(&library, "cs_malloc");
	decode = eeg_find_export(&library, "cs_disasm_iter");
	if (open && set && allocate && decode && size_vector_state() &&
	    !open(CS_ARCH_X86, CS_MODE_64, &decoder) &&
	    !set(decoder, CS_OPT_DETAIL, CS_OPT_ON))
		decoded = allocate(decoder);
	return decoded;
}

const cs_insn *eeg_decode_instruction(uintptr_t address, uintptr_t end)
{
	const uint8_t *code = (const uint8_t *)address;
	size_t size = end - address;
	uint64_t at = address;

	return address < end && decode(decoder, &code, &size, &at, decoded) ?
		       decoded :
		       NULL;
}

uintptr_t eeg_branch_target(const cs_insn *instruction)
{
	const cs_detail *detail = instruction->detail;

	if (!detail->x86.op_count || detail->x86.operands[0].type != X86_OP_IMM)
		return 0;
	for (int i = 0; i < detail->groups_count; i++)
		if (detail->groups[i] == X86_GRP_BRANCH_RELATIVE ||
		    detail->groups[i] == X86_GRP_JUMP ||
		    detail->groups[i] == X86_GRP_CALL)
			return (uintptr_t)detail->x86.operands[0].imm;
	return 0;
}

const x86_op_mem *eeg_memory_operand(const cs_insn *instruction)
{
	const cs_x86 *x86 = &instruction->detail->x86;

	for (int i = 0; i < x86->op_count; i++)
		if (x86->operands[i].type == X86_OP_MEM)
			return &x86->operands[i].mem;
	return NULL;
}
