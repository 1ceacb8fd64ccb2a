/* SPDX-License-Identifier: Apache-2.0 */
/*
 * All that the recorder knows about the processor.
 *
 * A "frame" throughout the recorder is a hook's frame address: two words, the
 * caller's frame pointer and then the return address, with the caller's stack
 * above them.
 */
#ifndef EEG_PRELOAD_ARCH_H
#define EEG_PRELOAD_ARCH_H

#include <stdbool.h>
#include <stdint.h>

#ifndef __x86_64__
#error "the recorder supports x86-64 only"
#endif

#define EEG_FRAME() ((uintptr_t *)__builtin_frame_address(0))
#define EEG_CALLER() ((uintptr_t)__builtin_return_address(0))

#define EEG_ARCH_CLOCKSOURCE "tsc"
#define EEG_ARCH_AUDIT AUDIT_ARCH_X86_64
#define EEG_ARCH_UNWINDER "libunwind-x86_64.so.8"
#define EEG_ARCH_UNW_FRAME_POINTER UNW_X86_64_RBP

static inline uint64_t eeg_arch_ticks(void)
{
	return __builtin_ia32_rdtsc();
}

/* Keeps a reading of the counter from drifting across its neighbours. */
static inline void eeg_arch_order_ticks(void)
{
	__builtin_ia32_lfence();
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

/* Calls work(argument) with the stack pointer at `top`. */
void eeg_arch_call_on_stack(void *argument, void (*work)(void *), void *top);

#endif
