/* SPDX-License-Identifier: Apache-2.0 */
/* Include preload/arch.h instead. preload/arch/x86_64.h says what each is for.
 */
#ifndef EEG_PRELOAD_ARCH_AARCH64_H
#define EEG_PRELOAD_ARCH_AARCH64_H

#include <stdint.h>

#define EEG_ARCH_PATCHES 0
#define EEG_ARCH_HAS_OLD_SYMBOLS 0
#define EEG_ARCH_REGISTER_WORDS 8
#define EEG_ARCH_UNW_PC UNW_AARCH64_PC
/* The counter's rate varies fortyfold between machines, so the monotonic clock
 * is used. */
#define EEG_ARCH_CLOCKSOURCE "none"
#define EEG_ARCH_AUDIT AUDIT_ARCH_AARCH64
#define EEG_ARCH_UNWINDER "libunwind-aarch64.so.8"
#define EEG_ARCH_UNW_FRAME_POINTER UNW_AARCH64_X29
#define EEG_ARCH_FIRST_GLIBC "GLIBC_2.17"
#define EEG_ARCH_CALL_PUSHES 0
#define EEG_ARCH_MACHINE EM_AARCH64
#define EEG_ARCH_VDSO_CLOCK "__kernel_clock_gettime"
#define EEG_ARCH_RELOCATION_RELATIVE R_AARCH64_RELATIVE
#define EEG_ARCH_RELOCATION_SLOT R_AARCH64_JUMP_SLOT
#define EEG_ARCH_RELOCATION_IS_ADDRESS(type)                              \
	((type) == R_AARCH64_JUMP_SLOT || (type) == R_AARCH64_GLOB_DAT || \
	 (type) == R_AARCH64_ABS64)

/* The frame record can lie anywhere in a frame, so this copy of it has the
 * caller's stack pointer too. */
#define EEG_FRAME()                                               \
	((uintptr_t[]){ *(uintptr_t *)__builtin_frame_address(0), \
			(uintptr_t)__builtin_return_address(0),   \
			(uintptr_t)__builtin_dwarf_cfa() })
#define EEG_STACK_ABOVE(frame) ((frame)[2])

/* Only probes use it. */
uintptr_t eeg_arch_jump_target(const uintptr_t *frame);

static inline uint64_t eeg_arch_ticks(void)
{
	uint64_t ticks;

	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
}

static inline void eeg_arch_order_ticks(void)
{
	__asm__ volatile("isb" ::: "memory");
}

static inline __attribute__((always_inline)) uintptr_t
eeg_arch_stack_pointer(void)
{
	uintptr_t sp;

	__asm__("mov %0, sp" : "=r"(sp));
	return sp;
}

static inline void eeg_arch_increment(uint64_t *counter)
{
	__atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
}

static inline long eeg_arch_syscall(long number, long a, long b, long c, long d,
				    long e, long f)
{
	register long x8 __asm__("x8") = number;
	register long x0 __asm__("x0") = a;
	register long x1 __asm__("x1") = b;
	register long x2 __asm__("x2") = c;
	register long x3 __asm__("x3") = d;
	register long x4 __asm__("x4") = e;
	register long x5 __asm__("x5") = f;

	__asm__ volatile("svc 0"
			 : "+r"(x0)
			 : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
			 : "memory");
	return x0;
}

/* Without its signature. The instruction is XPACLRI, which does nothing where
 * there are none. */
static inline uintptr_t eeg_arch_plain_address(uintptr_t address)
{
	register uintptr_t x30 __asm__("x30") = address;

	__asm__("hint 7" : "+r"(x30));
	return x30;
}

#endif
