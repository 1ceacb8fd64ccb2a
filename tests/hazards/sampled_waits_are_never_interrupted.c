/* SPDX-License-Identifier: Apache-2.0 */
/* Computes between waits that any signal would end, with every signal blocked
 * or none, and waits for all signals. */
#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>

#include "tests/programs/helpers.h"

static void wait_in_every_way(void)
{
	static char block[BIG];
	struct timespec brief = { 0, 20000 };
	struct epoll_event event;
	int set = epoll_create1(0), zeros = open("/dev/zero", O_RDONLY);
	sigset_t none;

	sigemptyset(&none);
	for (int i = 0; i < 100; i++) {
		compute_for(1);
		CHECK(!nanosleep(&brief, NULL));
		CHECK(!ppoll(NULL, 0, &brief, &none));
		CHECK(!pselect(0, NULL, NULL, NULL, &brief, &none));
		CHECK(!epoll_pwait(set, &event, 1, i % 50 == 0, &none));
		CHECK(read(zeros, block, sizeof(block)) == sizeof(block));
	}
}

static void *with_all_blocked(void *unused)
{
	struct signalfd_siginfo info;
	sigset_t all, pending;
	int fd;

	memset(&all, 0xff, sizeof(all));
	CHECK(!pthread_sigmask(SIG_SETMASK, &all, NULL));
	fd = signalfd(-1, &all, SFD_NONBLOCK);
	wait_in_every_way();
	compute_for(20);
	CHECK(!sigpending(&pending) && sigisemptyset(&pending));
	CHECK(read(fd, &info, sizeof(info)) < 0 && errno == EAGAIN);
	CHECK(sigtimedwait(&all, NULL, &(struct timespec){ 0, 1000 }) < 0 &&
	      errno == EAGAIN);
	return unused;
}

/* This blocks glibc's own signals too. */
static void *with_raw_mask(void *unused)
{
	uint64_t all = UINT64_MAX;

	CHECK(!syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, NULL,
		       sizeof(all)));
	wait_in_every_way();
	return unused;
}

int main(void)
{
	wait_in_every_way();
	run_in_thread(with_all_blocked, NULL);
	run_in_thread(with_raw_mask, NULL);
	work();
}
