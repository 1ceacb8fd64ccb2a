/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/record/attach/stub.h"

#include <stddef.h>

#ifdef __x86_64__
#define AT(field, offset)                                                  \
	_Static_assert(offsetof(struct eeg_stub_block, field) == (offset), \
		       "the stub's")
AT(request_offset, 72);
AT(name, 136);
AT(registers, 192);
AT(registers.rax, 272);

/* clang-format off */
__asm__(".pushsection .rodata\n"
	".equ .Lerrno_location, 0; .equ .Lmalloc, 8; .equ .Lfree, 16\n"
	".equ .Ltake, 24; .equ .Lunlock, 32; .equ .Ldlopen, 40\n"
	".equ .Ldlerror, 48; .equ .Llock, 56; .equ .Lentry, 64; .equ .Lrequest, 72\n"
	".equ .Lstack, 80; .equ .Lstage, 88; .equ .Lfd, 96; .equ .Lresult, 104\n"
	".equ .Lerror, 112; .equ .Lmask, 120; .equ .Lerrno, 128; .equ .Lname, 136\n"
	".equ .Lpath, 152; .equ .Lregisters, 192; .equ .Lrax, 272\n"
	/* The vector registers go in the top 32 KiB. */
	".equ .Lstack_size, 0x48000; .equ .Lstack_top, 0x40000\n"
	".globl eeg_stub, eeg_stub_end, eeg_stub_give_up, eeg_stub_stopped\n"
	".globl eeg_stub_finishing\n"
	"eeg_stub:\n"
	"	cld\n"
	/* A stack of its own, since the thread's may be small. */
	"	xor %edi, %edi\n"
	"	mov $.Lstack_size, %esi\n"
	"	mov $3, %edx\n"		/* PROT_READ | PROT_WRITE */
	"	mov $0x22, %r10d\n"	/* MAP_PRIVATE | MAP_ANONYMOUS */
	"	or $-1, %r8\n"
	"	xor %r9d, %r9d\n"
	"	mov $9, %eax\n"		/* mmap */
	"	syscall\n"
	"	mov %rax, .Lstack(%rbx)\n"
	"	test %rax, %rax\n"
	"	js .Lleave\n"
	"	lea .Lstack_top(%rax), %rsp\n"
	"	or $-1, %eax\n"
	"	cltd\n"
	"	xsave64 (%rsp)\n"
	"	call *.Lerrno_location(%rbx)\n"
	"	mov (%rax), %eax\n"
	"	mov %eax, .Lerrno(%rbx)\n"
	"	incb .Lstage(%rbx)\n"
	/* Too large for a thread's cache, so it takes the allocator's lock. */
	"	mov $40000, %edi\n"
	"	call *.Lmalloc(%rbx)\n"
	"	mov %rax, %rdi\n"
	"	call *.Lfree(%rbx)\n"
	"	mov .Llock(%rbx), %rdi\n"
	"	call *.Ltake(%rbx)\n"
	"	incb .Lstage(%rbx)\n"
	"	lea .Lname(%rbx), %rdi\n"
	"	mov $1, %esi\n"		/* MFD_CLOEXEC */
	"	mov $319, %eax\n"	/* memfd_create */
	"	syscall\n"
	"	mov %rax, .Lfd(%rbx)\n"
	"	test %rax, %rax\n"
	"	js .Lunlocking\n"
	"	incb .Lstage(%rbx)\n"
	"	call .Lstop\n"
	"	cmpb $4, .Lstage(%rbx)\n"	/* EEG_STUB_FILLED */
	"	jne .Lclosing\n"
	"	mov .Lentry(%rbx), %rbp\n"
	"	cmpq $0, .Ldlopen(%rbx)\n"
	"	je .Lentering\n"
	"	lea .Lpath(%rbx), %rdi\n"
	"	mov $0x102, %esi\n"	/* RTLD_NOW | RTLD_GLOBAL */
	"	call *.Ldlopen(%rbx)\n"
	"	test %rax, %rax\n"
	"	jnz .Lloaded\n"
	"	call *.Ldlerror(%rbx)\n"
	"	mov %rax, .Lerror(%rbx)\n"
	"	jmp .Lclosing\n"
	/* The handle is a link_map, which begins with the base. */
	".Lloaded:\n"
	"	add (%rax), %rbp\n"
	".Lentering:\n"
	"	mov .Lfd(%rbx), %rdi\n"
	"	mov .Lrequest(%rbx), %rsi\n"
	"	call *%rbp\n"
	"	mov %rax, .Lresult(%rbx)\n"
	".Lclosing:\n"
	"	mov .Lfd(%rbx), %edi\n"
	"	mov $3, %eax\n"		/* close */
	"	syscall\n"
	".Lunlocking:\n"
	"	mov .Llock(%rbx), %rdi\n"
	"	call *.Lunlock(%rbx)\n"
	"eeg_stub_give_up:\n"
	"	mov .Lstack(%rbx), %rbp\n"
	"	lea .Lstack_top(%rbp), %rsp\n"
	"	call *.Lerrno_location(%rbx)\n"
	"	mov .Lerrno(%rbx), %ecx\n"
	"	mov %ecx, (%rax)\n"
	"	or $-1, %eax\n"
	"	cltd\n"
	"	xrstor64 (%rsp)\n"
	"	mov %rbx, %rsp\n"
	"	mov %rbp, %rdi\n"
	"	mov $.Lstack_size, %esi\n"
	"	mov $11, %eax\n"	/* munmap */
	"	syscall\n"
	".Lleave:\n"
	"	call .Lstop\n"
	"	mov $2, %edi\n"		/* SIG_SETMASK */
	"	lea .Lmask(%rbx), %rsi\n"
	"	xor %edx, %edx\n"
	"	mov $8, %r10d\n"
	"	mov $14, %eax\n"	/* rt_sigprocmask */
	"	syscall\n"
	".Lhome:\n"
	"	lea .Lregisters(%rbx), %rsp\n"
	"	pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx\n"
	"	pop %r11; pop %r10; pop %r9; pop %r8; pop %rax; pop %rcx\n"
	"	pop %rdx; pop %rsi; pop %rdi; popfq\n"
	"	ret $128\n"		/* EEG_RED_ZONE */
	".Lstop:\n"
	"	mov $186, %eax\n"	/* gettid */
	"	syscall\n"
	"	mov %eax, %esi\n"
	"	mov $39, %eax\n"	/* getpid */
	"	syscall\n"
	"	mov %eax, %edi\n"
	"	mov $23, %edx\n"	/* SIGURG */
	"	mov $234, %eax\n"	/* tgkill */
	"	syscall\n"
	"eeg_stub_stopped:\n"
	"	ret\n"
	"	syscall\n"
	"eeg_stub_finishing:\n"
	"	test %rax, %rax\n"
	"	js .Lhome\n"
	"	add %rax, .Lrax(%rbx)\n"
	"	jmp .Lhome\n"
	"eeg_stub_end:\n"
	".popsection\n");
/* clang-format on */
#endif
