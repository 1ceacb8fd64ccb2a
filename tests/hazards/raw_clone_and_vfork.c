/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Makes children that share its memory, by syscall() and by clone(), and has
 * them replace a descriptor. An interposer's frame is overwritten under the
 * parent, or it takes the child's descriptors for the parent's.
 */
#include <fcntl.h>
#include <sched.h>
#include <sys/syscall.h>

#include "tests/programs/helpers.h"

static int pair[2];

static int redirect(void *unused)
{
	(void)unused;
	return dup2(open("/dev/null", O_WRONLY), pair[0]) < 0 ||
	       write(pair[0], "lost", 4) != 4;
}

int main(void)
{
	char *stack = guarded_stack(65536);

	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
	for (int i = 0; i < 3; i++) {
		round_trip(pair);
		CHECK(!wait_status(clone(redirect, stack + 65536,
					 CLONE_VM | CLONE_VFORK | SIGCHLD,
					 NULL)));
	}
	CHECK(!wait_status(({
		long child = syscall(SYS_clone, SIGCHLD, NULL, NULL, NULL, 0);

		if (!child)
			_exit(redirect(NULL));
		(pid_t) child;
	})));
	round_trip(pair);
	work();
	puts("the parent's socket is still its own");
	return 0;
}
