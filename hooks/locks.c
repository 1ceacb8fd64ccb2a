/* SPDX-License-Identifier: Apache-2.0 */
/* Mutexes, rwlocks, spin locks, semaphores, signalling and pthread_once(). */
#include "hooks/hook.h"

#include "hooks/glibc_sync.h"
#include "hooks/runtimes/python/python.h"
#include "preload/held.h"

/* A call that looked free but took this long (a few microseconds) waited. */
#define WAITED_TICKS 8000

#if EEG_ARCH_HAS_OLD_SYMBOLS
__asm__(".symver eeg_old_cond_signal, pthread_cond_signal@GLIBC_2.2.5");
__asm__(".symver eeg_old_cond_broadcast, pthread_cond_broadcast@GLIBC_2.2.5");
#endif

/* A spin lock does not show its waiters, so any of them makes every release
 * eventful. */
static uint32_t spinners;

EEG_INLINE void note_uneventful(struct eeg_writer *writer, unsigned id,
				const volatile void *object, int64_t result)
{
	if (!eeg_fold(writer, id, EEG_CALLER()))
		eeg_call_instant(writer, id, (uintptr_t)object, result,
				 eeg_ticks(), EEG_FRAME());
	eeg_keep_frame();
}

EEG_INLINE void note_taken(struct eeg_writer *writer, unsigned id,
			   const volatile void *lock)
{
	struct eeg_held *held = &writer->held;
	bool watched = unlikely(held->watched == (uintptr_t)lock);
	bool folded;

	if (watched && !--held->watches_left)
		held->watched = 0;
	folded = (!watched && eeg_fold(writer, id, EEG_CALLER())) ||
		 eeg_call_instant(writer, id | watched * EEG_UNFOLDED,
				  (uintptr_t)lock, 0, eeg_ticks(), EEG_FRAME());
	eeg_held_add(held, lock, folded ? EEG_CALLER() : 0);
}

/* `lock` is NULL unless the call acquires one. */
EEG_INLINE void end_wait(const struct eeg_call *call, unsigned id,
			 bool looked_taken, int64_t result,
			 const volatile void *lock)
{
	struct eeg_outcome outcome = eeg_call_outcome(call);
	bool folded = false;

	outcome.result = result;
	outcome.contended = looked_taken;
	if (looked_taken || outcome.ticks > WAITED_TICKS)
		eeg_call_end(call, &outcome);
	else
		folded = eeg_call_end_uneventful(call, id, &outcome,
						 EEG_CALLER());
	if (!lock || (result && result != -EOWNERDEAD))
		return;
	eeg_held_add(&call->writer->held, lock, folded ? EEG_CALLER() : 0);
	if (looked_taken)
		eeg_held_watch(&call->writer->held, lock);
}

static void end_release(const struct eeg_call *call, int64_t result,
			bool shared, bool wakes)
{
	struct eeg_outcome outcome = eeg_call_outcome(call);

	outcome.result = result;
	outcome.extra = shared ? EEG_EXTRA_SHARED : 0;
	outcome.contended = wakes;
	eeg_call_end(call, &outcome);
}

#define CALL(id, name, kind, roles, type, result_)                      \
	EEG_DECLARE_REAL(name, #name);                                  \
	EEG_EXPORT int name(type *object)                               \
	{                                                               \
		int ret = EEG_REAL(name)(object);                       \
		struct eeg_writer *writer =                             \
			eeg_writer_for(EEG_FAMILY_PTHREAD);             \
                                                                        \
		if (writer && EEG_KIND_##kind == EEG_KIND_LOCK && !ret) \
			note_taken(writer, id, object);                 \
		else if (writer)                                        \
			note_uneventful(writer, id, object, result_);   \
		return ret;                                             \
	}
#include "format/calls/try.def"
#undef CALL

#define CALL(id, name, kind, roles, type, try_form, may_try)                  \
	EEG_DECLARE_REAL(name, #name);                                        \
	EEG_EXPORT int name(type *lock)                                       \
	{                                                                     \
		struct eeg_writer *writer =                                   \
			eeg_writer_for(EEG_FAMILY_PTHREAD);                   \
		struct eeg_call call;                                         \
		bool tried;                                                   \
		int ret;                                                      \
                                                                              \
		if (!writer)                                                  \
			return EEG_REAL(name)(lock);                          \
		tried = likely((may_try) && !eeg_locks_interposed);           \
		if (tried && likely(!EEG_REAL(try_form)(lock))) {             \
			note_taken(writer, id, lock);                         \
			return 0;                                             \
		}                                                             \
		eeg_note_owner(writer, lock, eeg_owner_of(lock),              \
			       (id) != EEG_CALL_pthread_spin_lock && tried && \
				       !eeg_is_shared(lock));                 \
		if (!eeg_call_begin(&call, writer, id, (uintptr_t)lock,       \
				    EEG_FRAME()))                             \
			return EEG_REAL(name)(lock);                          \
		if ((id) == EEG_CALL_pthread_spin_lock)                       \
			eeg_add(&spinners, 1);                                \
		ret = EEG_REAL(name)(lock);                                   \
		if ((id) == EEG_CALL_pthread_spin_lock)                       \
			eeg_add(&spinners, -1);                               \
		end_wait(&call, id, tried, -ret, lock);                       \
		return ret;                                                   \
	}
#include "format/calls/acquire.def"
#undef CALL

#define CALL(id, name, kind, roles, params, args, looks_taken, result_)      \
	EEG_DECLARE_REAL(name, #name);                                       \
	EEG_EXPORT int name params                                           \
	{                                                                    \
		struct eeg_writer *writer =                                  \
			eeg_writer_for(EEG_FAMILY_PTHREAD);                  \
		struct eeg_call call;                                        \
		bool taken;                                                  \
		int ret;                                                     \
                                                                             \
		if (!writer)                                                 \
			return EEG_REAL(name) args;                          \
		taken = looks_taken;                                         \
		if (taken)                                                   \
			eeg_note_owner(writer, object, eeg_owner_of(object), \
				       !eeg_is_shared(object));              \
		if (!eeg_call_begin(&call, writer, id, (uintptr_t)object,    \
				    EEG_FRAME()))                            \
			return EEG_REAL(name) args;                          \
		ret = EEG_REAL(name) args;                                   \
		end_wait(&call, id, taken, result_,                          \
			 EEG_KIND_##kind == EEG_KIND_LOCK ? object : NULL);  \
		return ret;                                                  \
	}
#include "format/calls/maybe_wait.def"
#undef CALL

/*
 * Python signals a condition whenever it takes or drops its lock. After a long
 * silence that call is recorded in full, so that its line names the time.
 */
EEG_INLINE bool shows_python_line(const struct eeg_writer *writer, unsigned id,
				  const volatile void *object)
{
	return id == EEG_CALL_pthread_cond_signal &&
	       eeg_is_gil_condition((uintptr_t)object) &&
	       eeg_python_has_been_quiet(writer);
}

EEG_INLINE unsigned id_of_release(unsigned id, const volatile void *object)
{
	return id == EEG_CALL_pthread_cond_signal &&
			       (uintptr_t)object == eeg_python_runtime.gil ?
		       EEG_CALL_gil_release :
		       id;
}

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
		bool known, shared, wakes;                                   \
		uint64_t ticks;                                              \
		int ret;                                                     \
                                                                             \
		if (!writer)                                                 \
			return EEG_REAL(hook)(object);                       \
		known = EEG_KIND_##kind == EEG_KIND_UNLOCK &&                \
			eeg_held_remove(&writer->held, object);              \
		wakes = has_waiters;                                         \
		if (likely(!wakes &&                                         \
			   !shows_python_line(writer, EEG_CALL_##name,       \
					      object))) {                    \
			if (!known &&                                        \
			    eeg_fold(writer, EEG_CALL_##name, EEG_CALLER())) \
				return EEG_REAL(hook)(object);               \
			ticks = eeg_ticks();                                 \
			ret = EEG_REAL(hook)(object);                        \
			eeg_call_instant(writer,                             \
					 EEG_CALL_##name |                   \
						 known * EEG_UNFOLDED,       \
					 (uintptr_t)object, result_, ticks,  \
					 EEG_FRAME());                       \
			eeg_keep_frame();                                    \
			return ret;                                          \
		}                                                            \
		shared = eeg_is_shared(object);                              \
		if (EEG_KIND_##kind == EEG_KIND_UNLOCK)                      \
			eeg_held_watch(&writer->held, object);               \
		if (!eeg_call_begin(&call, writer,                           \
				    id_of_release(EEG_CALL_##name, object),  \
				    (uintptr_t)object, EEG_FRAME()))         \
			return EEG_REAL(hook)(object);                       \
		ret = EEG_REAL(hook)(object);                                \
		end_release(&call, result_, shared, wakes);                  \
		return ret;                                                  \
	}
#define CALL(id, name, kind, roles, ...) \
	ALIAS(name, name, #name, kind, __VA_ARGS__)
#include "format/calls/release.def"

EEG_DECLARE_REAL(pthread_once, "pthread_once");
EEG_EXPORT int pthread_once(pthread_once_t *once, void (*routine)(void))
{
	struct eeg_writer *writer = eeg_writer_for(EEG_FAMILY_PTHREAD);
	int state = eeg_peek(once), ret;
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
