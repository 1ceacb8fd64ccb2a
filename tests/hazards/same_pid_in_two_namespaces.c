/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Runs two workers at once, each as pid 1 of its own namespace. An interposer
 * that names trace files by pid alone has the second truncate the first's, or
 * fails because the name is taken.
 */
#include <sched.h>

#include "tests/programs/helpers.h"

static int started[2], go_on[2];

static void worker(int first)
{
	int pair[2];
	char byte = 0;

	CHECK(getpid() == 1 && socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
	chatter(pair, first ? 2000 : 1);
	if (first) {
		CHECK(write(started[1], &byte, 1) == 1 &&
		      read(go_on[0], &byte, 1) == 1);
		chatter(pair, 2000);
	}
	exit(0);
}

static pid_t start(int first)
{
	pid_t child = fork();

	if (child != 0)
		return child;
	close(go_on[1]);
	if (unshare(CLONE_NEWUSER | CLONE_NEWPID) != 0)
		_exit(77);
	child = fork();
	if (child == 0)
		worker(first);
	_exit(wait_status(child) != 0);
}

int main(void)
{
	char byte;

	CHECK(pipe(started) == 0 && pipe(go_on) == 0);
	pid_t first = start(1);
	close(started[1]);
	if (read(started[0], &byte, 1) != 1) {
		CHECK(WEXITSTATUS(wait_status(first)) == 77);
		puts("skipped: user namespaces are not available");
		return 0;
	}
	CHECK(wait_status(start(0)) == 0);
	CHECK(write(go_on[1], &byte, 1) == 1 && wait_status(first) == 0);
	puts("both workers finished as pid 1");
	return 0;
}
