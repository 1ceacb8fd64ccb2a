/* SPDX-License-Identifier: Apache-2.0 */
/* Mutexes, rwlocks, spin locks, semaphores, signalling and pthread_once(). */
#include "hooks/hook.h"

#include "hooks/glibc_sync.h"
#include "preload/rules.h"

/* A call that looked free but took this long (a few microseconds) waited. */
#define WAITED_TICKS 8000

__asm__(".symver eeg_old_cond_signal, pthread_cond_signal@GLIBC_2.2.5");
__asm__(".symver eeg_old_cond_broadcast, pthread_cond_broadcast@GLIBC_2.2.5");

EEG_INLINE void note_uneventful(struct eeg_writer *writer, unsigned id,
				const volatile void *object, int64_t result)
{
	if (!eeg_fold(writer, id, EEG_CALLER()))
		eeg_call_instant(writer, id, (uintptr_t)object, result,
				 eeg_ticks(), EEG_FRAME());
	eeg_keep_frame();
}

EEG_INLINE void end_wait(const struct eeg_call *call, unsigned id,
			 bool looked_taken, int64_t result)
{
	struct eeg_outcome outcome = eeg_call_outcome(call);

	outcome.result = result;
	outcome.contended = looked_taken;
	if (looked_taken || outcome.ticks > WAITED_TICKS)
		eeg_call_end(call, &outcome);
	else
		eeg_call_end_uneventful(call, id, &outcome, EEG_FRAME());
}

#define CALL(id, name, kind, type, result_)                           \
	EEG_DECLARE_REAL(name, #name);                                \
	EEG_EXPORT int name(type *object)                             \
	{                                                             \
		int ret = EEG_REAL(name)(object);                     \
		struct eeg_writer *writer =                           \
			eeg_writer_for(EEG_FAMILY_PTHREAD);           \
                                                                      \
		if (writer)                                           \
			note_uneventful(writer, id, object, result_); \
		return ret;                                           \
	}
#include "format/calls/try.def"
#undef CALL

#define CALL(id, name, kind, type, try_form, may_try)                   \
	EEG_DECLARE_REAL(name, #name);                                  \
	EEG_EXPORT int name(type *lock)                                 \
	{                                                               \
		struct eeg_writer *writer =                             \
			eeg_writer_for(EEG_FAMILY_PTHREAD);             \
		struct eeg_call call;                                   \
		bool tried;                                             \
		int ret;                                                \
                                                                        \
		if ((id) == EEG_CALL_pthread_mutex_lock && !writer &&   \
		    eeg_thread.unwinder_escape)                         \
			return eeg_rules_lock(                          \
				(void *)lock,                           \
				EEG_REAL(pthread_mutex_trylock));       \
		if (!writer)                                            \
			return EEG_REAL(name)(lock);                    \
		tried = likely((may_try) && !eeg_locks_interposed);     \
		if (tried && likely(!EEG_REAL(try_form)(lock))) {       \
			note_uneventful(writer, id, lock, 0);           \
			return 0;                                       \
		}                                                       \
		if (!eeg_call_begin(&call, writer, id, (uintptr_t)lock, \
				    EEG_FRAME()))                       \
			return EEG_REAL(name)(lock);                    \
		ret = EEG_REAL(name)(lock);                             \
		end_wait(&call, id, tried, -ret);                       \
		return ret;                                             \
	}
#include "format/calls/acquire.def"
#undef CALL

#define CALL(id, name, kind, params, args, looks_taken, result_)          \
	EEG_DECLARE_REAL(name, #name);                                    \
	EEG_EXPORT int name params                                        \
	{                                                                 \
		struct eeg_writer *writer =                               \
			eeg_writer_for(EEG_FAMILY_PTHREAD);               \
		struct eeg_call call;                                     \
		bool taken;                                               \
		int ret;                                                  \
                                                                          \
		if (!writer ||                                            \
		    !eeg_call_begin(&call, writer, id, (uintptr_t)object, \
				    EEG_FRAME()))                         \
			return EEG_REAL(name) args;                       \
		taken = looks_taken;                                      \
		ret = EEG_REAL(name) args;                                \
		end_wait(&call, id, taken, result_);                      \
		return ret;                                               \
	}
#include "format/calls/maybe_wait.def"
#undef CALL

/*
 * A release is stamped before it happens, so that it precedes the next
 * acquire. The object is not touched afterwards, since it may be freed.
 */
#define ALIAS(name, hook, symbol, kind, type, has_waiters, result_)          \
	int hook(type *object);                                              \
	EEG_DECLARE_REAL(hook, symbol);                                      \
	EEG_EXPORT int hook(type *object)                                    \
	{                                                                    \
		struct eeg_writer *writer =                                  \
			eeg_writer_for(EEG_FAMILY_PTHREAD);                  \
		struct eeg_call call;                                        \
		uint64_t ticks;                                              \
		int ret;                                                     \
                                                                             \
		if (!writer)                                                 \
			return EEG_REAL(hook)(object);                       \
		if (likely(!(has_waiters))) {                                \
			if (eeg_fold(writer, EEG_CALL_##name, EEG_CALLER())) \
				return EEG_REAL(hook)(object);               \
			ticks = eeg_ticks();                                 \
			ret = EEG_REAL(hook)(object);                        \
			eeg_call_instant(writer, EEG_CALL_##name,            \
					 (uintptr_t)object, result_, ticks,  \
					 EEG_FRAME());                       \
			eeg_keep_frame();                                    \
			return ret;                                          \
		}                                                            \
		if (!eeg_call_begin(&call, writer, EEG_CALL_##name,          \
				    (uintptr_t)object, EEG_FRAME()))         \
			return EEG_REAL(hook)(object);                       \
		ret = EEG_REAL(hook)(object);                                \
		end_wait(&call, EEG_CALL_##name, true, result_);             \
		return ret;                                                  \
	}
#define CALL(id, name, ...) ALIAS(name, name, #name, __VA_ARGS__)
#include "format/calls/release.def"

EEG_DECLARE_REAL(pthread_once, "pthread_once");
EEG_EXPORT int pthread_once(pthread_once_t *once, void (*routine)(void))
{
	struct eeg_writer *writer = eeg_writer_for(EEG_FAMILY_PTHREAD);
	int state = eeg_glance(once), ret;
	struct eeg_outcome outcome;
	struct eeg_call call;

	if (writer && likely(state & EEG_ONCE_DONE)) {
		ret = EEG_REAL(pthread_once)(once, routine);
		note_uneventful(writer, EEG_CALL_pthread_once, once, -ret);
		return ret;
	}
	if (!writer || !eeg_call_begin(&call, writer, EEG_CALL_pthread_once,
				       (uintptr_t)once, EEG_FRAME()))
		return EEG_REAL(pthread_once)(once, routine);
	ret = EEG_REAL(pthread_once)(once, routine);
	outcome = eeg_call_outcome(&call);
	outcome.result = -ret;
	outcome.contended = state != 0; /* another thread ran the routine */
	eeg_call_end(&call, &outcome);
	return ret;
}
