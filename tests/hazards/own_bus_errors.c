/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Faults on a truncated mapping of its own, and is sent SIGBUS, under each
 * disposition and mask. An interposer that handles SIGBUS must leave every
 * outcome as it is.
 */
#include <execinfo.h>
#include <setjmp.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include "tests/programs/helpers.h"

static volatile char *lost_page;
static char alternate[1 << 16];
static sigjmp_buf back;
static sigset_t bus;
static void *outermost;

static void show_action(const char *when)
{
	struct sigaction now;

	CHECK(!sigaction(SIGBUS, NULL, &now));
	printf("%s: %s, flags %x\n", when,
	       now.sa_handler == SIG_DFL ? "default" :
	       now.sa_handler == SIG_IGN ? "ignored" :
					   "handled",
	       now.sa_flags);
}

static void on_bus(int number, siginfo_t *info, void *context)
{
	void *frames[32];
	sigset_t now;

	(void)context;
	sigprocmask(SIG_BLOCK, NULL, &now);
	printf("signal %d, code %d, at it %d, alternate %d, blocked %d %d, "
	       "unwinds %d\n",
	       number, info->si_code, info->si_addr == lost_page,
	       (size_t)((char *)frames - alternate) < sizeof(alternate),
	       sigismember(&now, SIGBUS), sigismember(&now, SIGINT),
	       frames[backtrace(frames, 32) - 1] == outermost);
	if (info->si_code > 0)
		siglongjmp(back, 1);
}

static void handle(int flags)
{
	struct sigaction action = { .sa_sigaction = on_bus,
				    .sa_flags = SA_SIGINFO | flags };

	sigaddset(&action.sa_mask, SIGINT);
	CHECK(!sigaction(SIGBUS, &action, NULL));
}

static void fault(void)
{
	if (!sigsetjmp(back, 1))
		*lost_page = 1;
	show_action("after the fault");
}

static void wait_for_it(int scene)
{
	struct signalfd_siginfo received;
	siginfo_t info;
	sigset_t set;

	handle(0);
	CHECK(!sigprocmask(SIG_BLOCK, &bus, NULL) && !kill(getpid(), SIGBUS));
	CHECK(!sigpending(&set) && sigismember(&set, SIGBUS));
	sigemptyset(&set);
	if (scene == 0)
		CHECK(sigwaitinfo(&bus, &info) == SIGBUS &&
		      info.si_pid == getpid() && info.si_code == SI_USER);
	if (scene == 1)
		CHECK(read(signalfd(-1, &bus, 0), &received, sizeof(received)) >
			      0 &&
		      received.ssi_signo == SIGBUS);
	if (scene == 2)
		CHECK(sigsuspend(&set) < 0);
	puts("unblocking");
	CHECK(!sigprocmask(SIG_UNBLOCK, &bus, NULL));
}

static void play(int scene)
{
	static const int flags[] = { 0, SA_ONSTACK, SA_NODEFER,
				     (int)SA_RESETHAND };

	if (scene < 4) {
		handle(flags[scene]);
		fault();
		fault();
		raise(SIGBUS);
	} else if (scene < 8) {
		wait_for_it(scene - 4);
	} else if (scene == 8) {
		fault();
	} else if (scene == 9) {
		raise(SIGBUS);
	} else if (scene == 10) {
		CHECK(signal(SIGBUS, SIG_IGN) == SIG_DFL && !raise(SIGBUS));
		show_action("still here");
		fault();
	} else {
		handle(0);
		CHECK(!sigprocmask(SIG_BLOCK, &bus, NULL));
		fault();
	}
}

int main(void)
{
	stack_t stack = { .ss_sp = alternate, .ss_size = sizeof(alternate) };
	void *frames[32];

	setvbuf(stdout, NULL, _IONBF, 0);
	CHECK(!setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 }));
	lost_page =
		mmap(NULL, 4096, PROT_WRITE, MAP_SHARED, fileno(tmpfile()), 0);
	CHECK(lost_page != MAP_FAILED && !sigaltstack(&stack, NULL));
	sigaddset(&bus, SIGBUS);
	outermost = frames[backtrace(frames, 32) - 1];
	show_action("at first");
	work();
	for (int scene = 0; scene < 12; scene++) {
		pid_t child = fork();

		if (!child) {
			play(scene);
			exit(0);
		}
		printf("scene %d: status %x\n", scene,
		       wait_status(child) & 0xff7f);
	}
	return 0;
}
