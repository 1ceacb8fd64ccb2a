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
#define EEG_ARCH_FIRST_GLIBC "GLIBC_2.2.5"
#define EEG_ARCH_CALL_PUSHES 8
#define EEG_ARCH_RELOCATION_IS_ADDRESS(type)                            \
	((type) == R_X86_64_JUMP_SLOT || (type) == R_X86_64_GLOB_DAT || \
	 (type) == R_X86_64_64)

#define EEG_QUOTE_AS_IT_IS(text) #text
#define EEG_QUOTE(text) EEG_QUOTE_AS_IT_IS(text)

/* clang-format off */
#define EEG_ASM_FUNCTION(name) \
	".globl " #name "\n.hidden " #name "\n.type " #name ", @function\n" \
	#name ":\n.cfi_startproc\n"
#define EEG_ASM_END(name) ".cfi_endproc\n.size " #name ", . - " #name "\n"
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

/* Calls work(argument) with the stack pointer at `top`. */
void eeg_arch_call_on_stack(void *argument, void (*work)(void *), void *top);

#define EEG_ARCH_REGISTER_WORDS 6
#define EEG_STACK_WORDS_MAX 20

/* A call's arguments: those in registers, and then those on the stack. */
struct eeg_arguments {
	uint64_t floats[8];
	uint64_t words[EEG_ARCH_REGISTER_WORDS + EEG_STACK_WORDS_MAX];
};

uint64_t eeg_arch_invoke(void *function, const struct eeg_arguments *arguments,
			 uint64_t stack_words);

/* Code; see preload/binding.h. */
extern char eeg_arch_stand_ins[][16] __attribute__((visibility("hidden")));

/*
 * Return stubs. A probed function returns to one, which tells the recorder and
 * goes on to the real caller. Each serves one return address for good, so the
 * program needs no state of ours to get home, however it leaves or re-enters
 * the function. Their unwind table leads to that address too.
 */
#define EEG_RETURN_STUB_BITS 14
#define EEG_RETURN_STUBS (1 << EEG_RETURN_STUB_BITS)

extern char eeg_arch_return_stubs[][16] __attribute__((visibility("hidden")));
extern uintptr_t eeg_return_addresses[EEG_RETURN_STUBS]
	__attribute__((visibility("hidden")));

static inline __attribute__((always_inline)) bool
eeg_is_return_stub(uintptr_t address)
{
	return address - (uintptr_t)eeg_arch_return_stubs <
	       EEG_RETURN_STUBS * sizeof(*eeg_arch_return_stubs);
}

/* On entry to a probed longjmp(): the stack pointer in its first argument. */
static inline uintptr_t eeg_arch_jump_target(const uintptr_t *frame)
{
	uintptr_t mangled = ((const uintptr_t *)frame[-6])[6], guard;

	/* glibc's PTR_DEMANGLE. */
	__asm__("mov %%fs:0x30, %0" : "=r"(guard));
	return (mangled >> 17 | mangled << 47) ^ guard;
}

/* Where a function with this return address goes in the end. */
static inline uintptr_t eeg_true_return(uintptr_t address)
{
	return eeg_is_return_stub(address) ?
		       eeg_return_addresses[(address -
					     (uintptr_t)eeg_arch_return_stubs) /
					    sizeof(*eeg_arch_return_stubs)] :
		       address;
}

#endif
