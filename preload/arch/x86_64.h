/* SPDX-License-Identifier: Apache-2.0 */
/* Include preload/arch.h instead. */
#ifndef EEG_PRELOAD_ARCH_X86_64_H
#define EEG_PRELOAD_ARCH_X86_64_H

#include <stdint.h>

/* Whether probes, and stand-ins for other libraries' functions, can be made. */
#define EEG_ARCH_PATCHES 1
#define EEG_ARCH_HAS_OLD_SYMBOLS 1
#define EEG_ARCH_REGISTER_WORDS 6
#define EEG_ARCH_UNW_PC UNW_REG_IP
#define EEG_ARCH_CLOCKSOURCE "tsc"
#define EEG_ARCH_AUDIT AUDIT_ARCH_X86_64
#define EEG_ARCH_UNWINDER "libunwind-x86_64.so.8"
#define EEG_ARCH_UNW_FRAME_POINTER UNW_X86_64_RBP
#define EEG_ARCH_FIRST_GLIBC "GLIBC_2.2.5"
#define EEG_ARCH_CALL_PUSHES 8
#define EEG_ARCH_MACHINE EM_X86_64
#define EEG_ARCH_VDSO_CLOCK "__vdso_clock_gettime"
#define EEG_ARCH_RELOCATION_RELATIVE R_X86_64_RELATIVE
#define EEG_ARCH_RELOCATION_SLOT R_X86_64_JUMP_SLOT
#define EEG_ARCH_RELOCATION_IS_ADDRESS(type)                            \
	((type) == R_X86_64_JUMP_SLOT || (type) == R_X86_64_GLOB_DAT || \
	 (type) == R_X86_64_64)

#define EEG_FRAME() ((uintptr_t *)__builtin_frame_address(0))
#define EEG_STACK_ABOVE(frame) ((uintptr_t)((frame) + 2))

/* clang-format off */
#define EEG_ASM_ENTER_FRAME \
	"push %rbp\n.cfi_def_cfa_offset 16\n.cfi_offset %rbp, -16\n" \
	"mov %rsp, %rbp\n.cfi_def_cfa_register %rbp\n"
#define EEG_ASM_LEAVE_FRAME "leave\n.cfi_def_cfa %rsp, 8\n.cfi_restore %rbp\nret\n"
/* clang-format on */

static inline uint64_t eeg_arch_ticks(void)
{
	return __builtin_ia32_rdtsc();
}

/* Keeps a reading of the counter from drifting across its neighbours. */
static inline void eeg_arch_order_ticks(void)
{
	__asm__ volatile("lfence" ::: "memory");
}

static inline __attribute__((always_inline)) uintptr_t
eeg_arch_stack_pointer(void)
{
	uintptr_t sp;

	__asm__("mov %%rsp, %0" : "=r"(sp));
	return sp;
}

/* One instruction, so that a signal handler cannot split it; no bus lock. */
static inline void eeg_arch_increment(uint64_t *counter)
{
	__asm__ volatile("incq %0" : "+m"(*counter));
}

/* Returns a negative errno for a failure, and leaves errno alone. */
static inline long eeg_arch_syscall(long number, long a, long b, long c, long d,
				    long e, long f)
{
	register long r10 __asm__("r10") = d;
	register long r8 __asm__("r8") = e;
	register long r9 __asm__("r9") = f;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
}

#define EEG_ARCH_FAR_JUMP_BYTES 12

/* For a function's entry, where rax is free. */
static inline void eeg_arch_put_far_jump(uint8_t *code, const void *target)
{
	code[0] = 0x48; /* movabs $target, %rax */
	code[1] = 0xb8;
	__builtin_memcpy(code + 2, &target, sizeof(target));
	code[10] = 0xff; /* jmp *%rax */
	code[11] = 0xe0;
}

/* On entry to a probed longjmp(): the stack pointer in its first argument. */
static inline uintptr_t eeg_arch_jump_target(const uintptr_t *frame)
{
	uintptr_t mangled = ((const uintptr_t *)frame[-6])[6], guard;

	/* glibc's PTR_DEMANGLE. */
	__asm__("mov %%fs:0x30, %0" : "=r"(guard));
	return (mangled >> 17 | mangled << 47) ^ guard;
}

static inline uintptr_t eeg_arch_plain_address(uintptr_t address)
{
	return address;
}

#endif
