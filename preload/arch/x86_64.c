/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/arch.h"

/* clang-format off */
__asm__(".text\n"
	EEG_ASM_FUNCTION(eeg_arch_call_on_stack)
	EEG_ASM_ENTER_FRAME
	"	mov %rdx, %rsp\n"
	"	call *%rsi\n"
	EEG_ASM_LEAVE_FRAME
	EEG_ASM_END(eeg_arch_call_on_stack)

	/* Unwinders know a signal frame by these very bytes, if it has no rule. */
	"	nop\n"
	".globl eeg_arch_sigreturn\n"
	".hidden eeg_arch_sigreturn\n"
	"eeg_arch_sigreturn:\n"
	"	movq $15, %rax\n"
	"	syscall\n");
/* clang-format on */

/*
 * The linker sends the recorder's own calls to memcpy and memmove here (see
 * --wrap in the Makefile), because they would otherwise land in its hooks.
 */
__asm__(".text\n"
	".globl __wrap_memcpy, __wrap_memmove\n"
	".hidden __wrap_memcpy, __wrap_memmove\n"
	".type __wrap_memmove, @function\n"
	"__wrap_memcpy:\n"
	"__wrap_memmove:\n"
	"	.cfi_startproc\n"
	"	mov %rdi, %rax\n"
	"	mov %rdi, %rcx\n"
	"	sub %rsi, %rcx\n"
	"	cmp %rdx, %rcx\n"
	"	jb 1f\n"
	"	mov %rdx, %rcx\n"
	/* The string instruction takes long to start. */
	"	cmp $32, %rdx\n"
	"	jb 3f\n"
	"	rep movsb\n"
	"	ret\n"
	"2:	movzbl (%rsi), %edx\n"
	"	mov %dl, (%rdi)\n"
	"	inc %rsi\n"
	"	inc %rdi\n"
	"3:	dec %rcx\n"
	"	jns 2b\n"
	"	ret\n"
	"1:	movzbl -1(%rsi,%rdx), %ecx\n"
	"	mov %cl, -1(%rdi,%rdx)\n"
	"	dec %rdx\n"
	"	jnz 1b\n"
	"	ret\n"
	"	.cfi_endproc\n"
	".size __wrap_memmove, . - __wrap_memmove\n");
