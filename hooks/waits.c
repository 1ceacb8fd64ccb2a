/* SPDX-License-Identifier: Apache-2.0 */
/* Condition variables, barriers, joins, sleeps, children and polling. */
#include "hooks/hook.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/wait.h>
#include <unistd.h>

__asm__(".symver eeg_old_cond_wait, pthread_cond_wait@GLIBC_2.2.5");
__asm__(".symver eeg_old_cond_timedwait, pthread_cond_timedwait@GLIBC_2.2.5");

#define ALIAS(name, hook, symbol, kind, type, params, args, subject, result_, \
	      extra_)                                                         \
	type hook params;                                                     \
	EEG_DECLARE_REAL(hook, symbol);                                       \
	EEG_EXPORT type hook params                                           \
	{                                                                     \
		struct eeg_writer *writer =                                   \
			eeg_writer_for(EEG_KIND_##kind == EEG_KIND_POLL ?     \
					       EEG_FAMILY_SOCKET :            \
					       EEG_FAMILY_PTHREAD);           \
		struct eeg_outcome outcome;                                   \
		struct eeg_call call;                                         \
		type ret;                                                     \
                                                                              \
		if (!writer ||                                                \
		    !eeg_call_begin(&call, writer, EEG_CALL_##name,           \
				    (uintptr_t)(subject), EEG_FRAME()))       \
			return EEG_REAL(hook) args;                           \
		ret = EEG_REAL(hook) args;                                    \
		outcome = eeg_call_outcome(&call);                            \
		outcome.result = result_;                                     \
		outcome.extra = (uintptr_t)(extra_);                          \
		eeg_call_end(&call, &outcome);                                \
		return ret;                                                   \
	}
#define CALL(id, name, ...) ALIAS(name, name, #name, __VA_ARGS__)
#include "format/calls/wait.def"
