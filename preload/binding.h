/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A stand-in, made at run time, for a function whose arguments are known only
 * as so many words. Calling its address calls ->handle.
 */
#ifndef EEG_PRELOAD_BINDING_H
#define EEG_PRELOAD_BINDING_H

#include "preload/names.h"

#define EEG_BINDINGS_MAX 4096

struct eeg_binding;

/* `frame` is as a hook's. What it returns, the stand-in returns. */
typedef uint64_t eeg_handler(const struct eeg_binding *binding,
			     struct eeg_arguments *arguments,
			     const uintptr_t *frame);

struct eeg_binding {
	eeg_handler *handle; /* the assembly expects it first */
	void *real;
	const void *signature;
	const void *library;
	struct eeg_name name;
	uint64_t stack_words;
};

/* The stand-in's address: the same for a function and signature. Else ->real.
 */
void *eeg_bind(const struct eeg_binding *binding);

/* NULL unless the address is a stand-in's. */
const struct eeg_binding *eeg_binding_at(const void *address);

/* Completes `arguments` with the words that the caller put on its stack. */
EEG_INLINE void eeg_fetch_arguments(const struct eeg_binding *binding,
				    struct eeg_arguments *arguments,
				    const uintptr_t *frame)
{
	/* Volatile, or the loop becomes a call that costs more than these few
	 * words. */
	const volatile uintptr_t *words = frame + 2;

	for (size_t i = 0; i < binding->stack_words; i++)
		arguments->words[EEG_ARCH_REGISTER_WORDS + i] = words[i];
}

EEG_INLINE uint64_t eeg_call_real(const struct eeg_binding *binding,
				  const struct eeg_arguments *arguments)
{
	return eeg_arch_invoke(binding->real, arguments, binding->stack_words);
}

#endif
