/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The least that a tracer of mutex calls could do: read the clock, compare
 * twelve words of the stack, and put six bytes in a mapping that is ready. It
 * has no safety rule, and serves one thread.
 */
// lib: -O2 -fno-plt
#include "tests/programs/helpers.h"

#ifdef LIB
#include "preload/arch.h"

#define ROOM (64 << 20)
#define FRAMES 12

static int (*real_lock)(pthread_mutex_t *), (*real_unlock)(pthread_mutex_t *);
static unsigned char *next, *end;
static uint64_t last_ticks;
static uintptr_t known[FRAMES];

__attribute__((constructor)) static void start(void)
{
	real_lock = dlsym(RTLD_NEXT, "pthread_mutex_lock");
	real_unlock = dlsym(RTLD_NEXT, "pthread_mutex_unlock");
	next = mmap(NULL, ROOM, PROT_READ | PROT_WRITE,
		    MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	CHECK(next != MAP_FAILED);
	end = next + ROOM - sizeof(uint64_t);
}

static inline void record(const volatile uintptr_t *frame)
{
	uint64_t ticks = eeg_arch_ticks(), differences = 0;

#pragma GCC unroll 12
	for (int i = 0; i < FRAMES; i++)
		differences |= frame[i] ^ *(volatile uintptr_t *)&known[i];
	if (next < end) {
		*(uint64_t *)(void *)next =
			(ticks - last_ticks) << 16 | !differences;
		next += 6;
	}
	last_ticks = ticks;
}

int pthread_mutex_lock(pthread_mutex_t *lock)
{
	record(EEG_FRAME());
	return real_lock(lock);
}

int pthread_mutex_unlock(pthread_mutex_t *lock)
{
	record(EEG_FRAME());
	return real_unlock(lock);
}
#else
int main(void)
{
	return 0;
}
#endif
