/* SPDX-License-Identifier: Apache-2.0 */
/* memcpy, memmove and their fortified forms. */
#include "hooks/hook.h"

#include <string.h>

/* Copies of this size are always recorded. Smaller ones come from thousands of
 * places, too many to learn each; samples show where they cost time. */
#define LARGE_COPY (64 << 10)

#if EEG_ARCH_HAS_OLD_SYMBOLS
__asm__(".symver eeg_old_memcpy, memcpy@GLIBC_2.2.5");
#endif

/*
 * The hook proper needs no frame, and ends in a jump either way. The function
 * that records therefore finds the program's return address above its frame.
 */
#define ALIAS(name, hook, symbol, kind, params, args)                          \
	void *hook params;                                                     \
	EEG_DECLARE_REAL(hook, symbol);                                        \
	static __attribute__((noinline)) void *record_##hook params            \
	{                                                                      \
		struct eeg_writer *writer = eeg_writer_for(EEG_FAMILY_MEMCPY); \
		struct eeg_outcome outcome;                                    \
		struct eeg_call call;                                          \
                                                                               \
		if (!writer || !eeg_call_begin(&call, writer, EEG_CALL_##name, \
					       size, EEG_FRAME()))             \
			return EEG_REAL(hook) args;                            \
		EEG_REAL(hook) args;                                           \
		outcome = eeg_call_outcome(&call);                             \
		if (size < LARGE_COPY)                                         \
			eeg_call_end_uneventful(&call, EEG_CALL_##name,        \
						&outcome, EEG_ANY_CALLER);     \
		else                                                           \
			eeg_call_end(&call, &outcome);                         \
		return to;                                                     \
	}                                                                      \
	EEG_EXPORT void *hook params                                           \
	{                                                                      \
		struct eeg_writer *writer = eeg_writer_if_admitted();          \
		__typeof__(&(hook)) real = real_##hook.function;               \
                                                                               \
		if (likely(writer && real && size < LARGE_COPY &&              \
			   eeg_fold(writer, EEG_CALL_##name, EEG_ANY_CALLER))) \
			return real args;                                      \
		return record_##hook args;                                     \
	}
#define CALL(id, name, kind, roles, ...) \
	ALIAS(name, name, #name, kind, __VA_ARGS__)
#include "format/calls/copy.def"
