/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Peeks into glibc's locks, to tell an eventful call from an uneventful one.
 * The layouts are those of <bits/struct_mutex.h> and its neighbours, and of
 * nptl since 2.25. A peek can be out of date, so it decides only how a call
 * is recorded and never how it is made.
 */
#ifndef EEG_HOOKS_GLIBC_SYNC_H
#define EEG_HOOKS_GLIBC_SYNC_H

#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>

#include "preload/sys.h"

#define EEG_MUTEX_ROBUST 16
#define EEG_MUTEX_INHERIT 32
#define EEG_MUTEX_PROTECT 64
#define EEG_MUTEX_SHARED 128
/* A priority ceiling sits above these bits of the lock word. */
#define EEG_MUTEX_STATE_MASK 0x7ffff

#define EEG_RWLOCK_WRITE_PHASE 1
#define EEG_RWLOCK_WRITE_LOCKED 2
#define EEG_RWLOCK_READERS_WAITING 4
#define EEG_RWLOCK_READER_SHIFT 3
#define EEG_RWLOCK_FUTEX_USED 2

#define EEG_COND_WAITER_SHIFT 3
#define EEG_ONCE_DONE 2

#define eeg_peek(place) __atomic_load_n(place, __ATOMIC_RELAXED)

/* For the other kinds, a failed try has side effects. */
EEG_INLINE bool eeg_mutex_is_plain(const pthread_mutex_t *mutex)
{
	return !(eeg_peek(&mutex->__data.__kind) &
		 (EEG_MUTEX_ROBUST | EEG_MUTEX_INHERIT | EEG_MUTEX_PROTECT));
}

EEG_INLINE bool eeg_mutex_is_taken(const pthread_mutex_t *mutex)
{
	return eeg_peek(&mutex->__data.__lock) & EEG_MUTEX_STATE_MASK;
}

EEG_INLINE bool eeg_mutex_has_waiters(const pthread_mutex_t *mutex)
{
	unsigned word = (unsigned)eeg_peek(&mutex->__data.__lock);

	if (unlikely(eeg_peek(&mutex->__data.__kind) &
		     (EEG_MUTEX_ROBUST | EEG_MUTEX_INHERIT)))
		return word & FUTEX_WAITERS;
	return (word & EEG_MUTEX_STATE_MASK) > 1;
}

EEG_INLINE bool eeg_rwlock_has_writer(const pthread_rwlock_t *lock)
{
	return eeg_peek(&lock->__data.__readers) & EEG_RWLOCK_WRITE_LOCKED;
}

EEG_INLINE bool eeg_rwlock_is_taken(const pthread_rwlock_t *lock)
{
	return eeg_peek(&lock->__data.__readers) & ~EEG_RWLOCK_WRITE_PHASE;
}

EEG_INLINE bool eeg_rwlock_has_waiters(const pthread_rwlock_t *lock)
{
	unsigned state = eeg_peek(&lock->__data.__readers);

	if (!(state & EEG_RWLOCK_WRITE_PHASE))
		return state &
		       (EEG_RWLOCK_WRITE_LOCKED | EEG_RWLOCK_READERS_WAITING);
	return state >> EEG_RWLOCK_READER_SHIFT ||
	       (eeg_peek(&lock->__data.__writers_futex) &
		EEG_RWLOCK_FUTEX_USED);
}

/* glibc 2.41 moved the waiter count, so its offset is found at start-up. */
extern unsigned eeg_cond_waiters_word EEG_HIDDEN;

EEG_INLINE bool eeg_cond_has_waiters(const pthread_cond_t *cond)
{
	const unsigned *words = (const void *)cond;

	return !eeg_cond_waiters_word ||
	       eeg_peek(&words[eeg_cond_waiters_word]) >> EEG_COND_WAITER_SHIFT;
}

/* The value is in the low half of the first word, the waiters in the high. */
EEG_INLINE bool eeg_sem_has_waiters(const sem_t *semaphore)
{
	return (uint64_t)eeg_peek(&semaphore->__align) >> 32;
}

EEG_INLINE bool eeg_sem_is_empty(const sem_t *semaphore)
{
	return !(uint32_t)eeg_peek(&semaphore->__align);
}

EEG_INLINE int eeg_mutex_owner(const pthread_mutex_t *mutex)
{
	return eeg_peek(&mutex->__data.__owner);
}

EEG_INLINE int eeg_rwlock_writer(const pthread_rwlock_t *lock)
{
	return eeg_peek(&lock->__data.__cur_writer);
}

EEG_INLINE bool eeg_mutex_is_shared(const pthread_mutex_t *mutex)
{
	return eeg_peek(&mutex->__data.__kind) & EEG_MUTEX_SHARED;
}

EEG_INLINE bool eeg_rwlock_is_shared(const pthread_rwlock_t *lock)
{
	return eeg_peek(&lock->__data.__shared);
}

EEG_INLINE bool eeg_cond_is_shared(const pthread_cond_t *cond)
{
	return eeg_cond_waiters_word &&
	       eeg_peek((const unsigned *)cond + eeg_cond_waiters_word) & 1;
}

/* The flag for its futex follows the first word. */
EEG_INLINE bool eeg_sem_is_shared(const sem_t *semaphore)
{
	return eeg_peek((const int *)semaphore + 2);
}

EEG_INLINE int eeg_cannot_tell(const volatile void *object)
{
	return (void)object, 0;
}

/* clang-format off */
/* A tid, or 0. */
#define eeg_owner_of(object) _Generic(object, \
	pthread_mutex_t *: eeg_mutex_owner, \
	pthread_rwlock_t *: eeg_rwlock_writer, \
	default: eeg_cannot_tell)(object)

/* Whether other processes may use it. */
#define eeg_is_shared(object) _Generic(object, \
	pthread_mutex_t *: eeg_mutex_is_shared, \
	pthread_rwlock_t *: eeg_rwlock_is_shared, \
	pthread_cond_t *: eeg_cond_is_shared, \
	sem_t *: eeg_sem_is_shared, \
	default: eeg_cannot_tell)(object)
/* clang-format on */

#endif
