/* SPDX-License-Identifier: Apache-2.0 */
/* The stand-ins of preload/binding.h, and the call that they lead to. */
#include "preload/binding.h"

_Static_assert(offsetof(struct eeg_arguments, words) == 64 &&
		       sizeof(struct eeg_arguments) == 272,
	       "the offsets below");

/* clang-format off */
__asm__(".text\n"
	".balign 16\n"
	EEG_ASM_FUNCTION(eeg_arch_stand_ins)
	"	.set index, 0\n"
	"	.rept " EEG_QUOTE(EEG_BINDINGS_MAX) "\n"
	"	lea eeg_bindings + 64 * index(%rip), %r11\n"
	"	jmp gather_arguments\n"
	"	.balign 16\n"
	"	.set index, index + 1\n"
	"	.endr\n"
	"gather_arguments:\n"
	EEG_ASM_ENTER_FRAME
	"	sub $272, %rsp\n"
	"	.irp n, 0, 1, 2, 3, 4, 5, 6, 7\n"
	"	movq %xmm\\n, 8 * \\n(%rsp)\n"
	"	.endr\n"
	"	mov %rdi, 64(%rsp)\n"
	"	mov %rsi, 72(%rsp)\n"
	"	mov %rdx, 80(%rsp)\n"
	"	mov %rcx, 88(%rsp)\n"
	"	mov %r8, 96(%rsp)\n"
	"	mov %r9, 104(%rsp)\n"
	"	mov %r11, %rdi\n"
	"	mov %rsp, %rsi\n"
	"	mov %rbp, %rdx\n"
	"	call *(%r11)\n"
	EEG_ASM_LEAVE_FRAME
	EEG_ASM_END(eeg_arch_stand_ins)

	EEG_ASM_FUNCTION(eeg_arch_invoke)
	EEG_ASM_ENTER_FRAME
	"	mov %rdi, %r11\n"
	"	test $1, %dl\n"
	"	jz 2f\n"
	"	push $0\n"
	"1:	push 104(%rsi,%rdx,8)\n"
	"	dec %rdx\n"
	"2:	test %rdx, %rdx\n"
	"	jnz 1b\n"
	"	.irp n, 0, 1, 2, 3, 4, 5, 6, 7\n"
	"	movq 8 * \\n(%rsi), %xmm\\n\n"
	"	.endr\n"
	"	mov 64(%rsi), %rdi\n"
	"	mov 80(%rsi), %rdx\n"
	"	mov 88(%rsi), %rcx\n"
	"	mov 96(%rsi), %r8\n"
	"	mov 104(%rsi), %r9\n"
	"	mov 72(%rsi), %rsi\n"
	"	call *%r11\n"
	EEG_ASM_LEAVE_FRAME
	EEG_ASM_END(eeg_arch_invoke));
/* clang-format on */
