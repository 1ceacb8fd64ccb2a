/* SPDX-License-Identifier: Apache-2.0 */
/* As in preload/arch/x86_64.c and x86_64_dlsym.c. */
#include "preload/arch.h"

#include <signal.h>

/* clang-format off */
#define ENTER_FRAME \
	"	stp x29, x30, [sp, -32]!\n" \
	"	.cfi_def_cfa_offset 32\n" \
	"	.cfi_offset x29, -32\n" \
	"	.cfi_offset x30, -24\n" \
	"	mov x29, sp\n" \
	"	.cfi_def_cfa_register x29\n"
#define LEAVE_FRAME \
	"	mov sp, x29\n" \
	"	ldp x29, x30, [sp], 32\n" \
	"	.cfi_def_cfa sp, 0\n" \
	"	.cfi_restore x29\n" \
	"	.cfi_restore x30\n"

__asm__(".text\n"
	".balign 4\n"
	EEG_ASM_FUNCTION(eeg_arch_call_on_stack)
	ENTER_FRAME
	"	mov sp, x2\n"
	"	blr x1\n"
	LEAVE_FRAME
	"	ret\n"
	EEG_ASM_END(eeg_arch_call_on_stack)

	"	nop\n"
	".globl eeg_arch_sigreturn\n"
	".hidden eeg_arch_sigreturn\n"
	"eeg_arch_sigreturn:\n"
	"	mov x8, 139\n"
	"	svc 0\n"

	".globl dlsym\n"
	".type dlsym, @function\n"
	"dlsym:\n"
	"	.cfi_startproc\n"
	ENTER_FRAME
	"	stp x0, x1, [sp, 16]\n"
	"	bl eeg_before_dlsym\n"
	"	mov x16, x0\n"
	"	ldp x0, x1, [sp, 16]\n"
	LEAVE_FRAME
	"	br x16\n"
	EEG_ASM_END(dlsym)

	".globl __wrap_memcpy\n"
	".hidden __wrap_memcpy\n"
	"__wrap_memcpy:\n"
	EEG_ASM_FUNCTION(__wrap_memmove)
	"	sub x3, x0, x1\n"
	"	cmp x3, x2\n"
	"	b.lo 3f\n"
	"	mov x3, x0\n"
	"	cbz x2, 2f\n"
	"1:	ldrb w4, [x1], 1\n"
	"	strb w4, [x3], 1\n"
	"	subs x2, x2, 1\n"
	"	b.ne 1b\n"
	"2:	ret\n"
	"3:	subs x2, x2, 1\n"
	"	ldrb w4, [x1, x2]\n"
	"	strb w4, [x0, x2]\n"
	"	b.ne 3b\n"
	"	ret\n"
	EEG_ASM_END(__wrap_memmove));
/* clang-format on */

struct eeg_registers eeg_arch_registers(const void *context)
{
	const mcontext_t *all = &((const ucontext_t *)context)->uc_mcontext;

	return (struct eeg_registers){ all->pc, all->sp, all->regs[29] };
}

bool eeg_arch_undo_restart(void *context)
{
	(void)context;
	return false;
}

bool eeg_arch_resume_ring_wait(void *context)
{
	(void)context;
	return false;
}
