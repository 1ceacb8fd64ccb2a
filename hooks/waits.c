/* SPDX-License-Identifier: Apache-2.0 */
/* Condition variables, barriers, joins, sleeps, children and signals. */
#include "hooks/hook.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "hooks/runtimes/java/java.h"
#include "hooks/runtimes/python/python.h"
#include "hooks/signals.h"
#include "preload/held.h"
#include "preload/process.h"

#if EEG_ARCH_HAS_OLD_SYMBOLS
__asm__(".symver eeg_old_cond_wait, pthread_cond_wait@GLIBC_2.2.5");
__asm__(".symver eeg_old_cond_timedwait, pthread_cond_timedwait@GLIBC_2.2.5");
#endif

EEG_INLINE bool waits_for_gil(unsigned id, uintptr_t subject)
{
	return id == EEG_CALL_pthread_cond_timedwait &&
	       eeg_is_gil_condition(subject);
}

/* `mutex` is 0 unless the call lets go of one while it waits. */
EEG_INLINE bool begin_wait(struct eeg_call *call, unsigned id,
			   uintptr_t subject, uintptr_t mutex)
{
	struct eeg_writer *writer = eeg_writer_for(EEG_FAMILY_PTHREAD);

	if (!writer)
		return false;
	if (mutex)
		eeg_held_remove(&writer->held, (void *)mutex);
	eeg_before_blocking(writer);
	if (mutex)
		eeg_held_add(&writer->held, (void *)mutex, 0);
	if (waits_for_gil(id, subject)) {
		eeg_note_gil_holder(writer, subject);
		id = EEG_CALL_gil_wait;
	}
	if (mutex && eeg_runs_java())
		return eeg_java_begin_wait(call, writer, id, subject,
					   EEG_FRAME());
	return eeg_call_begin(call, writer, id, subject, EEG_FRAME());
}

#define ALIAS(name, hook, symbol, kind, type, params, args, subject, result_, \
	      extra_)                                                         \
	type hook params;                                                     \
	EEG_DECLARE_REAL(hook, symbol);                                       \
	EEG_EXPORT type hook params                                           \
	{                                                                     \
		struct eeg_outcome outcome;                                   \
		struct eeg_call call;                                         \
		type ret;                                                     \
                                                                              \
		if (!begin_wait(&call, EEG_CALL_##name, (uintptr_t)(subject), \
				EEG_KIND_##kind == EEG_KIND_WAIT ?            \
					(uintptr_t)(extra_) :                 \
					0))                                   \
			return EEG_REAL(hook) args;                           \
		ret = EEG_REAL(hook) args;                                    \
		outcome = eeg_call_outcome(&call);                            \
		outcome.result = result_;                                     \
		outcome.extra = (uintptr_t)(extra_);                          \
		outcome.contended =                                           \
			waits_for_gil(EEG_CALL_##name, (uintptr_t)(subject)); \
		eeg_call_end(&call, &outcome);                                \
		if (EEG_KIND_##kind == EEG_KIND_CHILD)                        \
			eeg_process_reaped(outcome.result);                   \
		return ret;                                                   \
	}
#define CALL(id, name, kind, roles, ...) \
	ALIAS(name, name, #name, kind, __VA_ARGS__)
#include "format/calls/wait.def"
