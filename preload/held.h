/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The locks that a thread holds, so that folding hides no holder.
 *
 * A lock whose acquire was folded is announced once its holder begins a call
 * that may block. The release of a lock that the trace knows to be held is
 * never folded. The program never depends on this list, and readers prefer
 * later evidence, so a signal handler or a full list costs only a name.
 */
#ifndef EEG_PRELOAD_HELD_H
#define EEG_PRELOAD_HELD_H

#include "preload/writer.h"

/* `taker` is the return address of a folded acquire, or 0 for a recorded one.
 */
EEG_INLINE void eeg_held_add(struct eeg_held *held, const volatile void *lock,
			     uintptr_t taker)
{
	uint32_t top = held->count++ % EEG_HELD_MAX;

	held->items[top].lock = (uintptr_t)lock;
	held->items[top].taker = taker;
}

bool eeg_held_remove_slowly(struct eeg_held *held, uintptr_t lock);

/* Returns whether the trace knows it to be held. */
EEG_INLINE bool eeg_held_remove(struct eeg_held *held,
				const volatile void *lock)
{
	uint32_t top = (held->count - 1) % EEG_HELD_MAX;

	if (unlikely(!held->count || held->items[top].lock != (uintptr_t)lock))
		return eeg_held_remove_slowly(held, (uintptr_t)lock);
	held->items[top].lock = 0;
	held->count--;
	return !held->items[top].taker;
}

/* After contention, the thread's next few acquires of the lock are recorded. */
EEG_INLINE void eeg_held_watch(struct eeg_held *held, const volatile void *lock)
{
	held->watched = (uintptr_t)lock;
	held->watches_left = 4;
}

void eeg_held_announce(struct eeg_writer *writer);

/* The writer is not busy. */
EEG_INLINE void eeg_before_blocking(struct eeg_writer *writer)
{
	if (unlikely(writer->held.count))
		eeg_held_announce(writer);
}

/*
 * Before a wait. Only glibc knows a holder whose acquire was folded, and who
 * has made no call since; and whether another process could release it.
 */
void eeg_note_owner(struct eeg_writer *writer, const volatile void *lock,
		    int tid, unsigned notes);

#endif
