/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/arch.h"

__asm__(".text\n"
	".globl eeg_arch_call_on_stack\n"
	".hidden eeg_arch_call_on_stack\n"
	".type eeg_arch_call_on_stack, @function\n"
	"eeg_arch_call_on_stack:\n"
	"	.cfi_startproc\n"
	"	push %rbp\n"
	"	.cfi_def_cfa_offset 16\n"
	"	.cfi_offset %rbp, -16\n"
	"	mov %rsp, %rbp\n"
	"	.cfi_def_cfa_register %rbp\n"
	"	mov %rdx, %rsp\n"
	"	call *%rsi\n"
	"	leave\n"
	"	.cfi_def_cfa %rsp, 8\n"
	"	ret\n"
	"	.cfi_endproc\n"
	".size eeg_arch_call_on_stack, . - eeg_arch_call_on_stack\n");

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
	"	rep movsb\n"
	"	ret\n"
	"1:	movzbl -1(%rsi,%rdx), %ecx\n"
	"	mov %cl, -1(%rdi,%rdx)\n"
	"	dec %rdx\n"
	"	jnz 1b\n"
	"	ret\n"
	"	.cfi_endproc\n"
	".size __wrap_memmove, . - __wrap_memmove\n");
