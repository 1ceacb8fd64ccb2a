/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Times out a loop of sends and copies, and then a blocked recv, by siglongjmp
 * from a handler. An interposer's hook never finishes, leaving its lock held
 * or its record half written.
 */
#include <setjmp.h>
#include <sys/time.h>

#include "tests/programs/helpers.h"

static sigjmp_buf timed_out;
static sigset_t alarm_only;
static char from[1 << 16], to[1 << 16];
static volatile size_t size = sizeof from;
static int pair[2];

static void give_up(int number)
{
	siglongjmp(timed_out, number);
}

static void run_until_timeout(int blocking)
{
	const struct itimerval soon = { .it_value = { 0,
						      blocking ? 2000 : 300 } };
	char byte;

	if (sigsetjmp(timed_out, 1))
		return;
	CHECK(setitimer(ITIMER_REAL, &soon, NULL) == 0);
	for (;;) {
		CHECK(recv(pair[0], &byte, 1, blocking ? 0 : MSG_DONTWAIT) ==
		      -1);
		CHECK(send(-1, "", 0, 0) == -1);
		memcpy(to, from, size);
		CHECK(to[size - 1] == from[size - 1]);
	}
}

static void *impatient(void *unused)
{
	CHECK(pthread_sigmask(SIG_UNBLOCK, &alarm_only, NULL) == 0);
	for (int i = 0; i < 8; i++)
		run_until_timeout(i == 7);
	return unused;
}

int main(void)
{
	struct sigaction action = { .sa_handler = give_up };
	pthread_t thread;

	sigemptyset(&alarm_only);
	sigaddset(&alarm_only, SIGALRM);
	CHECK(pthread_sigmask(SIG_BLOCK, &alarm_only, NULL) == 0);
	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0 &&
	      sigaction(SIGALRM, &action, NULL) == 0);
	for (int i = 0; i < 25; i++) {
		CHECK(pthread_create(&thread, NULL, impatient, NULL) == 0);
		CHECK(pthread_join(thread, NULL) == 0);
	}
	work();
	puts("200 time-outs");
	return 0;
}
