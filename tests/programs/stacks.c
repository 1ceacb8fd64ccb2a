/* SPDX-License-Identifier: Apache-2.0 */
/* Locks a mutex under stacks that are easy to confuse. */
// build: -O2 -fomit-frame-pointer -fno-ipa-icf
#include <alloca.h>

#include "tests/programs/helpers.h"

#define FUNCTION __attribute__((noipa)) static void
/* After a call, keeps it from becoming a jump. */
#define STAY __asm__ volatile("")
#define RELAY(name, next)   \
	FUNCTION name(void) \
	{                   \
		next;       \
		STAY;       \
	}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uintptr_t leaf_frame;
static long rounds;

FUNCTION leaf(void)
{
	char here;

	pthread_mutex_lock(&lock); /* the line of the lock */
	leaf_frame = (uintptr_t)&here;
	pthread_mutex_unlock(&lock);
	STAY;
}

RELAY(shared, leaf())
/* More callers with one stack pointer than the memo has ways. */
RELAY(twin0, shared())
RELAY(twin1, shared())
RELAY(twin2, shared())
RELAY(twin3, shared())
RELAY(twin4, shared())
RELAY(twin5, shared())

static inline __attribute__((always_inline)) void inlined(void)
{
	leaf();
	STAY;
}

RELAY(inliner, inlined())

FUNCTION recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	else
		leaf();
	STAY;
}

/* Ends at one stack pointer however deep it starts, over stale frames. */
FUNCTION variable(const char *floor)
{
	char *volatile room =
		alloca((size_t)((char *)__builtin_frame_address(0) - floor) &
		       ~(size_t)15);

	leaf();
	(void)room;
}

FUNCTION shallow(const char *floor)
{
	variable(floor);
	STAY;
}

FUNCTION deep(const char *floor)
{
	volatile char padding[512];

	padding[0] = 0;
	variable(floor);
	(void)padding[0];
}

FUNCTION realigned(void)
{
	volatile char aligned[64] __attribute__((aligned(64)));
	char *volatile room = alloca((size_t)rounds % 7 + 1);

	aligned[0] = 0;
	leaf();
	(void)room, (void)aligned[0];
}

FUNCTION handler(int number)
{
	(void)number;
	leaf();
	STAY;
}

RELAY(signaller, raise(SIGUSR1))

static __attribute__((noipa)) void *everything(void *unused)
{
	void (*const twins[])(
		void) = { twin0, twin1, twin2, twin3, twin4, twin5 };
	const char *floor = (char *)__builtin_frame_address(0) - 4096;

	for (long i = 0; i < rounds; i++) {
		uintptr_t first = 0;

		for (int twin = 0; twin < 6; twin++) {
			twins[twin]();
			first = first ? first : leaf_frame;
			CHECK(leaf_frame == first);
		}
		shallow(floor);
		first = leaf_frame;
		deep(floor);
		CHECK(leaf_frame == first);
		inliner();
		recurse(40);
		realigned();
		signaller();
	}
	return unused;
}

int main(int argc, char **argv)
{
	CHECK(argc == 2);
	rounds = number_in(argv[1]);
	signal(SIGUSR1, handler);
	everything(NULL);
	run_in_thread(everything, NULL);
	return 0;
}
