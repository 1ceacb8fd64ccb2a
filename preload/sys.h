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
#include <sys/stat.h>
#include <sys/syscall.h>

#include "format/process_file.h"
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

/* The start of this library's image. */
extern const char __ehdr_start[] EEG_HIDDEN;

extern bool eeg_sandboxed EEG_HIDDEN;
/* The filter does not even allow the few calls that signal handling needs. */
extern bool eeg_signals_forbidden EEG_HIDDEN;

/* Or it forbids some that the recorder can do without. */
extern bool eeg_options_forbidden EEG_HIDDEN;

static inline long eeg_sys6(const bool *forbidden, long number, long a, long b,
			    long c, long d, long e, long f)
{
	if (unlikely(eeg_load(forbidden)))
		return -EPERM;
	return eeg_arch_syscall(number, a, b, c, d, e, f);
}

#define EEG_SYS_PADDED(forbidden, number, a, b, c, d, e, f, ...)     \
	eeg_sys6(forbidden, number, (long)(a), (long)(b), (long)(c), \
		 (long)(d), (long)(e), (long)(f))
/* preload/seccomp.c lists every system call that is made through these. */
#define eeg_sys(...) \
	EEG_SYS_PADDED(&eeg_sandboxed, __VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define eeg_sys_optional(...) \
	EEG_SYS_PADDED(&eeg_options_forbidden, __VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define eeg_sys_for_signals(...) \
	EEG_SYS_PADDED(&eeg_signals_forbidden, __VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

static inline uint64_t eeg_smaller(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static inline uint64_t eeg_larger(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

static inline uint64_t eeg_whole_pages(uint64_t size)
{
	return (size + EEG_PAGE - 1) & -(uint64_t)EEG_PAGE;
}

static inline void eeg_raise_to(uint64_t *place, uint64_t value)
{
	uint64_t old;

	do
		old = eeg_load(place);
	while (old < value && !eeg_replace(place, old, value));
}

/* Whether the word at this address can be read without a fault. */
bool eeg_is_readable(uintptr_t address);

/* Reads up to size - 1 bytes and adds a NUL. Returns how many, or -errno. */
long eeg_read_file(const char *path, void *buffer, size_t size);

/* Like readlink(), but adds a NUL; leaves "" on failure. */
bool eeg_read_link(const char *path, char *buffer, size_t size);

/* Opens a regular file, through no symbolic link. Returns it, or -errno. */
long eeg_open_plain(long folder, const char *path, int flags,
		    struct stat *info);

/* Never touches a file that exists, nor leaves part of one. 0 or -errno. */
long eeg_write_new_file(const char *path, int mode, const void *bytes,
			size_t size);

struct eeg_status {
	char state;
	uint64_t threads;
	uint64_t start_jiffies;
};

/* Pid 0 is this process. False if there is none. */
bool eeg_read_status_of(uint32_t pid, struct eeg_status *status);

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
