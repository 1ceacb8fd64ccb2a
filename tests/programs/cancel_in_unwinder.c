/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Cancels a thread asynchronously while libunwind holds a lock for the
 * recorder, then makes a call from a stack that is yet to be unwound.
 */
// build: -Wl,-z,now -rdynamic
#include "tests/programs/helpers.h"

static __thread bool is_victim;
static bool holding, cancelled;

void eeg_before_unwinder_unlocks(void);

void eeg_before_unwinder_unlocks(void)
{
	if (is_victim) {
		__atomic_store_n(&holding, true, __ATOMIC_SEQ_CST);
		while (!__atomic_load_n(&cancelled, __ATOMIC_SEQ_CST))
			sched_yield();
		/* A signal that can arrive does so on the way back. */
		sched_yield();
	}
}

static void *victim(void *unused)
{
	pthread_spinlock_t lock;

	pthread_spin_init(&lock, 0);
	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
	is_victim = true;
	pthread_spin_lock(&lock);
	/* Not reached under the recorder: the cancellation comes first. */
	exit(1);
	return unused;
}

static __attribute__((noinline)) void afterwards(void)
{
	CHECK(!usleep(1));
}

int main(void)
{
	pthread_t thread;
	void *result;

	CHECK(!pthread_create(&thread, NULL, victim, NULL));
	while (!__atomic_load_n(&holding, __ATOMIC_SEQ_CST))
		sched_yield();
	CHECK(!pthread_cancel(thread));
	__atomic_store_n(&cancelled, true, __ATOMIC_SEQ_CST);
	CHECK(!pthread_join(thread, &result) && result == PTHREAD_CANCELED);
	afterwards();
	return 0;
}
