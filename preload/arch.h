/* SPDX-License-Identifier: Apache-2.0 */
/*
 * All that the recorder knows about the processor.
 *
 * A "frame" throughout the recorder is an address in a hook's frame, from
 * EEG_FRAME(): two words, the caller's frame pointer and then the return
 * address.
 */
#ifndef EEG_PRELOAD_ARCH_H
#define EEG_PRELOAD_ARCH_H

#include <stdbool.h>
#include <stdint.h>

#if defined(__x86_64__)
#include "preload/arch/x86_64.h"
#elif defined(__aarch64__)
#include "preload/arch/aarch64.h"
#else
#error "the recorder supports x86-64 and aarch64 only"
#endif

#define EEG_CALLER() ((uintptr_t)__builtin_return_address(0))
#define EEG_NEEDS_X86_64 "that works only on x86-64"

#define EEG_QUOTE_AS_IT_IS(text) #text
#define EEG_QUOTE(text) EEG_QUOTE_AS_IT_IS(text)

/* clang-format off */
#define EEG_ASM_FUNCTION(name) \
	".globl " #name "\n.hidden " #name "\n.type " #name ", @function\n" \
	#name ":\n.cfi_startproc\n"
#define EEG_ASM_END(name) ".cfi_endproc\n.size " #name ", . - " #name "\n"
/* clang-format on */

/* Calls work(argument) with the stack pointer at `top`. */
void eeg_arch_call_on_stack(void *argument, void (*work)(void *), void *top);

/* Where a signal handler returns to. */
void eeg_arch_sigreturn(void);

struct eeg_registers {
	uintptr_t pc;
	uintptr_t sp;
	uintptr_t fp;
};

/* These take a signal handler's context. */
struct eeg_registers eeg_arch_registers(const void *context);

/*
 * io_uring runs a thread's deferred work before it sleeps, so a timer's signal
 * can fail that one wait. If it has, this restarts the call and returns true.
 */
bool eeg_arch_resume_ring_wait(void *context);

/*
 * The first signal to be delivered decides whether a system call restarts. If
 * ours has overtaken one of the program's that would have ended the call, this
 * ends it with EINTR and returns true.
 */
bool eeg_arch_undo_restart(void *context);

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
	return EEG_ARCH_PATCHES &&
	       address - (uintptr_t)eeg_arch_return_stubs <
		       EEG_RETURN_STUBS * sizeof(*eeg_arch_return_stubs);
}

/* Where a function with this return address goes in the end. */
static inline uintptr_t eeg_true_return(uintptr_t address)
{
	return eeg_is_return_stub(address) ?
		       eeg_return_addresses[(address -
					     (uintptr_t)eeg_arch_return_stubs) /
					    sizeof(*eeg_arch_return_stubs)] :
		       eeg_arch_plain_address(address);
}

#endif
