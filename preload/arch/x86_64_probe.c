/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The routines that a probed function enters and leaves through. They keep
 * every register but the flags, since a compiler that knows a function may keep
 * values in registers that the ABI would let it clobber.
 */
#include "preload/arch/x86_64_probe.h"

#include "preload/probe/probe.h"

uintptr_t eeg_return_addresses[EEG_RETURN_STUBS];
uint64_t eeg_vector_state_bytes;

/*
 * With AVX-512 the state takes over 2 KiB, which a small stack may not have. So
 * it goes on the stack only when all these are taken, or lost to longjmp(). The
 * second word of bits takes the release of that.
 */
uint64_t eeg_vector_areas_taken[2];
char eeg_vector_areas[64][4096] __attribute__((aligned(64)));

/* clang-format off */
__asm__(".macro push_integers\n"
	"	.irp name, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11\n"
	"	push %\\name\n"
	"	.endr\n"
	"	and $-16, %rsp\n"
	".endm\n"
	".macro pop_integers\n"
	"	.irp name, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax\n"
	"	pop %\\name\n"
	"	.endr\n"
	".endm\n"
	/* x87, SSE, AVX and AVX-512. Only the result in %rax comes through. */
	".macro call_saving_vectors function\n"
	"3:	mov eeg_vector_areas_taken(%rip), %rax\n"
	"	not %rax\n"
	"	bsf %rax, %rax\n"
	"	jz 4f\n"
	"	lock bts %rax, eeg_vector_areas_taken(%rip)\n"
	"	jc 3b\n"
	"	imul $4096, %rax, %rdx\n"
	"	lea eeg_vector_areas(%rip), %rcx\n"
	"	add %rdx, %rcx\n"
	"	jmp 5f\n"
	"4:	sub eeg_vector_state_bytes(%rip), %rsp\n"
	"	and $-64, %rsp\n"
	"	mov %rsp, %rcx\n"
	"	mov $64, %eax\n"
	"5:	push %rax\n"
	"	push %rcx\n"
	"	xor %edx, %edx\n"
	"	.irp n, 0, 1, 2, 3, 4, 5, 6, 7\n"
	"	mov %rdx, 512 + 8 * \\n(%rcx)\n"
	"	.endr\n"
	"	mov $0xe7, %eax\n"
	"	xsave64 (%rcx)\n"
	"	mov %rbp, %rdi\n"
	"	call \\function\n"
	"	mov %rax, %rsi\n"
	"	pop %rcx\n"
	"	xor %edx, %edx\n"
	"	mov $0xe7, %eax\n"
	"	xrstor64 (%rcx)\n"
	"	pop %rcx\n"
	"	lock btr %rcx, eeg_vector_areas_taken(%rip)\n"
	"	mov %rsi, %rax\n"
	".endm\n"

	/* The detour has pushed %rbp and the probe. */
	".text\n"
	EEG_ASM_FUNCTION(eeg_arch_probe_entry)
	"	.cfi_def_cfa_offset 24\n"
	"	.cfi_offset %rbp, -16\n"
	"	lea 8(%rsp), %rbp\n"
	"	.cfi_def_cfa %rbp, 16\n"
	"	push_integers\n"
	"	mov %rbp, %rdi\n"
	"	call eeg_probe_enter_quickly\n"
	"	test %rax, %rax\n"
	"	jnz 1f\n"
	"	call_saving_vectors eeg_probe_enter\n"
	/* The two pushed words become the stub and the displaced code. */
	"1:	lea -80(%rbp), %rsp\n"
	"	.cfi_def_cfa %rsp, 96\n"
	"	mov 80(%rsp), %rbp\n"
	"	.cfi_restore %rbp\n"
	"	mov 72(%rsp), %rcx\n"
	"	mov (%rcx), %rcx\n"
	"	mov %rcx, 80(%rsp)\n"
	"	mov %rax, 72(%rsp)\n"
	"	cmp $" EEG_QUOTE(EEG_PROBE_AS_IT_IS) ", %rax\n"
	"	.irp name, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax\n"
	"	pop %\\name\n"
	"	.cfi_adjust_cfa_offset -8\n"
	"	.endr\n"
	/* Signal handlers spare the 128 bytes below the stack pointer. */
	"	lea 16(%rsp), %rsp\n"
	"	.cfi_def_cfa_offset 8\n"
	"	jne 2f\n"
	"	jmp *-8(%rsp)\n"
	"2:	lea 8(%rsp), %rsp\n"
	"	.cfi_def_cfa_offset 0\n"
	"	jmp *-24(%rsp)\n"
	EEG_ASM_END(eeg_arch_probe_entry)

	EEG_ASM_FUNCTION(eeg_arch_probe_exit)
	EEG_ASM_ENTER_FRAME
	"	push_integers\n"
	"	mov %rbp, %rdi\n"
	"	call eeg_probe_leave_quickly\n"
	"	test %al, %al\n"
	"	jnz 1f\n"
	"	call_saving_vectors eeg_probe_leave\n"
	"1:	lea -72(%rbp), %rsp\n"
	"	pop_integers\n"
	EEG_ASM_LEAVE_FRAME
	EEG_ASM_END(eeg_arch_probe_exit)

	/*
	 * A stub's frame takes no stack, but libgcc tells frames apart by their
	 * stack pointers and by whether they follow a signal frame. So it passes
	 * for one, and must give an address inside the call, not after it.
	 */
	".balign 16\n"
	EEG_ASM_FUNCTION(eeg_arch_return_stubs)
	"	.cfi_signal_frame\n"
	/* CFA = %rsp + ((%rip & 15) == 15) * 8 */
	"	.cfi_escape 0x0f, 11, 0x77, 0, 0x80, 0, 0x3f, 0x1a, 0x3f, 0x29, 0x33, 0x24, 0x22\n"
	/* With field = (%rip & -16) + 11: *(field + *(u32 *)field + 4) - 1 */
	"	.cfi_escape 0x16, 16, 16, 0x80, 0, 0x09, 0xf0, 0x1a, 0x23, 11, 0x12, 0x94, 4, 0x22, 0x23, 4, 0x06, 0x31, 0x1c\n"
	"	.set index, 0\n"
	"	.rept " EEG_QUOTE(EEG_RETURN_STUBS) "\n"
	"	call *-16(%rsp)\n"
	"	call eeg_arch_probe_exit\n"
	"	push eeg_return_addresses + 8 * index(%rip)\n"
	"	ret\n"
	"	.set index, index + 1\n"
	"	.endr\n"
	EEG_ASM_END(eeg_arch_return_stubs));
/* clang-format on */
