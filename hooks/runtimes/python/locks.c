/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Who holds a threading.Lock or RLock. Taking a free one makes no call, or one
 * that is folded, so each lock's last taker is kept here. A thread that finds
 * one taken passes that on to the wait which follows.
 */
#include "hooks/runtimes/cache.h"
#include "hooks/runtimes/python/methods.h"
#include "hooks/runtimes/python/python.h"

#define SALT 0x6c6f636b

static object take(method *real, PARAMS)
{
	uint64_t key = eeg_mix(SALT, self), holder;
	uint32_t tid = eeg_thread.writer ? eeg_thread.writer->tid : 0;
	object result;

	if (eeg_process_is_off())
		return real(ARGS);
	holder = eeg_cache_get_lasting(key);
	eeg_thread.awaited_lock = holder && holder != tid ? self : 0;
	eeg_thread.awaited_holder = (uint32_t)holder;
	result = real(ARGS);
	eeg_thread.awaited_lock = 0;
	if (result == python.true_value)
		eeg_cache_put_lasting(key, tid);
	return result;
}

#define TAKER(name)                             \
	static method *real_##name;             \
	static object name(PARAMS)              \
	{                                       \
		return take(real_##name, ARGS); \
	}
TAKER(acquire)
TAKER(enter)
TAKER(acquire_again)
TAKER(enter_again)

/* Locks matter from Python's second thread on. It holds the GIL as it starts
 * one.
 */
void eeg_python_watch_locks(uintptr_t caller)
{
	object lock;

	if (real_acquire || !eeg_load(&eeg_interpreter) ||
	    !eeg_python.has_api || caller < eeg_python.interpreter.start ||
	    caller >= eeg_python.interpreter.end ||
	    !eeg_python_innermost_frame() || !python.is_attached())
		return;
	lock = eeg_python_type("_thread", "LockType", "_thread.lock");
	eeg_python_replace_method(lock, "acquire", 0, acquire, &real_acquire);
	eeg_python_replace_method(lock, "__enter__", 0, enter, &real_enter);
	lock = eeg_python_type("_thread", "RLock", "_thread.RLock");
	eeg_python_replace_method(lock, "acquire", 0, acquire_again,
				  &real_acquire_again);
	eeg_python_replace_method(lock, "__enter__", 0, enter_again,
				  &real_enter_again);
}
