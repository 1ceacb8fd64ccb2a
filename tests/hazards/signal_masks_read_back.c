/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Sets masks in every way, and prints what it reads back: in handlers, in new
 * threads, after siglongjmp() and after setcontext(). An interposer that keeps
 * SIGBUS unblocked for itself gives that away.
 */
#include <poll.h>
#include <setjmp.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "tests/programs/helpers.h"

static const int some[] = { SIGBUS, SIGSEGV, SIGSTKFLT, SIGUSR2, SIGINT };
static sigjmp_buf back;

static void show(const char *where)
{
	uint64_t bits = 0;
	sigset_t now;

	CHECK(!pthread_sigmask(SIG_BLOCK, NULL, &now));
	for (int i = 1; i < 32; i++)
		bits |= (uint64_t)sigismember(&now, i) << i;
	printf("%s %lx\n", where, (unsigned long)bits);
}

/* Every subset of those signals, and everything but each subset. */
static sigset_t set_number(unsigned number)
{
	sigset_t set;

	(number & 32 ? sigfillset : sigemptyset)(&set);
	for (int i = 0; i < 5; i++)
		if (number >> i & 1)
			(number & 32 ? sigdelset : sigaddset)(&set, some[i]);
	sigdelset(&set, SIGUSR1);
	return set;
}

static void on_signal(int number)
{
	(void)number;
	show("handler");
}

static void *in_thread(void *unused)
{
	work();
	show("thread");
	return unused;
}

static void walk_at_random(void)
{
	static const int hows[] = { SIG_BLOCK, SIG_UNBLOCK, SIG_SETMASK };
	unsigned seed = 1;

	for (int i = 0; i < 2000; i++) {
		sigset_t set = set_number((unsigned)rand_r(&seed)), old;

		CHECK(!sigprocmask(hows[rand_r(&seed) % 3], &set, &old));
		printf("was %d %d\n", sigismember(&old, SIGBUS),
		       sigismember(&old, SIGSTKFLT));
		show("set");
	}
}

static void restore_behind_the_hooks(unsigned number)
{
	/* The two masks must differ in more than SIGBUS and SIGSTKFLT. */
	sigset_t set = set_number(number), all = set_number(32),
		 none = set_number(0);
	volatile int passes = 0;
	ucontext_t context;

	CHECK(!sigaddset(&all, SIGUSR1) &&
	      !sigprocmask(SIG_SETMASK, &set, NULL));
	run_in_thread(in_thread, NULL);
	if (!sigsetjmp(back, 1)) {
		CHECK(!sigprocmask(SIG_SETMASK, &all, NULL));
		siglongjmp(back, 1);
	}
	show("jumped");
	CHECK(!getcontext(&context));
	if (!passes++) {
		CHECK(!sigprocmask(SIG_SETMASK, &none, NULL));
		setcontext(&context);
	}
	show("resumed");
	CHECK(!sigprocmask(SIG_SETMASK, &none, NULL));
}

static void handle_with(unsigned number)
{
	struct sigaction action = { .sa_handler = on_signal,
				    .sa_mask = set_number(number) },
			 old;
	sigset_t only;

	CHECK(!sigaction(SIGUSR1, &action, NULL) && !raise(SIGUSR1));
	CHECK(!sigaction(SIGUSR1, NULL, &old));
	printf("action %d %d\n", sigismember(&old.sa_mask, SIGBUS),
	       sigismember(&old.sa_mask, SIGSTKFLT));
	show("after");
	signal(SIGUSR1, on_signal);
	sigemptyset(&only);
	sigaddset(&only, SIGUSR1);
	CHECK(!sigprocmask(SIG_BLOCK, &only, NULL) && !raise(SIGUSR1));
	CHECK(ppoll(NULL, 0, NULL, &action.sa_mask) < 0);
	CHECK(!sigprocmask(SIG_UNBLOCK, &only, NULL));
}

int main(void)
{
	sigset_t all = set_number(32);
	uint64_t raw = 0;

	walk_at_random();
	for (unsigned number = 0; number < 64; number++)
		restore_behind_the_hooks(number);
	for (unsigned number = 0; number < 64; number++)
		handle_with(number);
	CHECK(!sigprocmask(SIG_SETMASK, &all, NULL));
	CHECK(!syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &raw, sizeof(raw)));
	printf("raw %lx\n", (unsigned long)raw & 0x7fffffff);
	return 0;
}
