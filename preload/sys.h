/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The recorder's only way into the kernel. These calls bypass libc, so they
 * pass no hook, set no errno and are no cancellation points. They return a
 * negative errno on failure, and -EPERM without trying once the program has
 * installed a seccomp filter that might punish them.
 */
#ifndef EEG_PRELOAD_SYS_H
#define EEG_PRELOAD_SYS_H

#include <errno.h>
#include <stddef.h>
#include <sys/syscall.h>

#include "preload/arch.h"

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define EEG_HIDDEN __attribute__((visibility("hidden")))
#define EEG_EXPORT __attribute__((visibility("default")))
#define EEG_INLINE static inline __attribute__((always_inline))
#define EEG_COUNT_OF(array) (sizeof(array) / sizeof(*(array)))

#define eeg_load(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
#define eeg_store(place, value) __atomic_store_n(place, value, __ATOMIC_RELEASE)
#define eeg_announce(place, value) \
	__atomic_store_n(place, value, __ATOMIC_SEQ_CST)
#define eeg_add(place, n) __atomic_fetch_add(place, n, __ATOMIC_SEQ_CST)
#define eeg_swap(place, value) \
	__atomic_exchange_n(place, value, __ATOMIC_SEQ_CST)
#define eeg_replace(place, old, value) \
	__sync_bool_compare_and_swap(place, old, value)
/* Orders this thread's accesses against its own signal handlers. */
#define eeg_signal_fence() __atomic_signal_fence(__ATOMIC_SEQ_CST)

extern bool eeg_sandboxed EEG_HIDDEN;

static inline long eeg_sys6(long number, long a, long b, long c, long d, long e,
			    long f)
{
	if (unlikely(eeg_load(&eeg_sandboxed)))
		return -EPERM;
	return eeg_arch_syscall(number, a, b, c, d, e, f);
}

#define EEG_SYS_PADDED(number, a, b, c, d, e, f, ...)                \
	eeg_sys6(number, (long)(a), (long)(b), (long)(c), (long)(d), \
		 (long)(e), (long)(f))
/* preload/seccomp.c lists every system call that is made through this. */
#define eeg_sys(...) EEG_SYS_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

/* Zeroed private memory, or NULL. */
void *eeg_map_memory(size_t size);

/* Whether the word at this address can be read without a fault. */
bool eeg_is_readable(uintptr_t address);

/* Reads up to size - 1 bytes and adds a NUL. Returns how many, or -errno. */
long eeg_read_file(const char *path, void *buffer, size_t size);

/* Like readlink(), but adds a NUL; leaves "" on failure. */
bool eeg_read_link(const char *path, char *buffer, size_t size);

/* 0 if there is no such file. */
uint64_t eeg_inode_of(const char *path);

/* The soft limit, or UINT64_MAX. */
uint64_t eeg_resource_limit(int resource);

/*
 * One step of a short wait for another thread, which gives that thread the
 * processor. Returns false once the steps add up to about a second.
 */
bool eeg_back_off(unsigned *steps);

#endif
