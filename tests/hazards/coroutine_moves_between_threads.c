/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A coroutine on a 4 KiB stack is resumed by a different thread each time. An
 * interposer that assumes the thread's own stack, or needs much of it, walks
 * or writes off the end.
 */
// build: -Wl,-z,now
#include <ucontext.h>

#include "tests/programs/helpers.h"

static ucontext_t coroutine, scheduler;
static int steps;

static void body(void)
{
	for (;;) {
		work();
		steps++;
		CHECK(swapcontext(&coroutine, &scheduler) == 0);
	}
}

static void *resume(void *unused)
{
	CHECK(swapcontext(&scheduler, &coroutine) == 0);
	return unused;
}

int main(void)
{
	CHECK(getcontext(&coroutine) == 0);
	coroutine.uc_stack.ss_size = 4096;
	coroutine.uc_stack.ss_sp = guarded_stack(4096);
	makecontext(&coroutine, body, 0);
	for (int i = 0; i < 3; i++) {
		pthread_t thread;

		resume(NULL);
		CHECK(pthread_create(&thread, NULL, resume, NULL) == 0 &&
		      pthread_join(thread, NULL) == 0);
	}
	CHECK(steps == 6);
	puts("six steps on four threads");
	return 0;
}
