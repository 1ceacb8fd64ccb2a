/* SPDX-License-Identifier: Apache-2.0 */
/* Computes where there is no room for a signal frame: in a coroutine, and in a
 * handler on an alternate stack. It reads its alternate stacks back. */
#include <sys/auxv.h>
#include <ucontext.h>

#include "tests/programs/helpers.h"

static ucontext_t outside, coroutine;

/* Its calls are bound already, so it needs next to no stack. */
static void compute(void)
{
	compute_for(40);
}

static void on_signal(int number)
{
	(void)number;
	compute();
}

static void show_stack(const char *when)
{
	stack_t now;

	CHECK(!sigaltstack(NULL, &now));
	printf("%s: flags %d, size %zu\n", when, now.ss_flags, now.ss_size);
}

static void *in_coroutine(void *unused)
{
	char *stack = guarded_stack(4096);

	show_stack("in a new thread");
	CHECK(!getcontext(&coroutine));
	coroutine.uc_stack = (stack_t){ stack, 0, 1024 };
	coroutine.uc_link = &outside;
	makecontext(&coroutine, compute, 0);
	CHECK(!swapcontext(&outside, &coroutine));
	return unused;
}

static __attribute__((noinline)) void leave_a_stack_behind(void)
{
	char stack[1 << 15];

	CHECK(!sigaltstack(&(stack_t){ stack, 0, sizeof(stack) }, NULL));
}

static __attribute__((noinline)) void keep_data_there(void)
{
	volatile char data[1 << 16];

	for (size_t i = 0; i < sizeof(data); i++)
		data[i] = 7;
	compute();
	for (size_t i = 0; i < sizeof(data); i++)
		CHECK(data[i] == 7);
}

static void *with_stale_stack(void *unused)
{
	leave_a_stack_behind();
	keep_data_there();
	return unused;
}

int main(void)
{
	size_t size =
		(getauxval(AT_MINSIGSTKSZ) > 4096 ? getauxval(AT_MINSIGSTKSZ) :
						    5120) +
		1024;
	struct sigaction action = { .sa_handler = on_signal,
				    .sa_flags = SA_ONSTACK };

	compute();
	show_stack("at first");
	run_in_thread(in_coroutine, NULL);
	run_in_thread(with_stale_stack, NULL);
	CHECK(!sigaltstack(&(stack_t){ guarded_stack(1 << 16), 0, size },
			   NULL));
	CHECK(!sigaction(SIGUSR1, &action, NULL) && !raise(SIGUSR1));
	CHECK(!sigaction(SIGUSR1, NULL, &action));
	printf("mask %lx\n", *(unsigned long *)&action.sa_mask);
	compute();
	show_stack("with its own");
	CHECK(!sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, NULL));
	show_stack("with none again");
	in_coroutine(NULL);
	work();
}
