/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Built with _FORTIFY_SOURCE: lengths that fit work, and a length one too
 * large aborts the child. An interposer that forwards __memcpy_chk or
 * __recv_chk to the plain function drops the check.
 */
// build: -O2 -D_FORTIFY_SOURCE=2
#include <sys/resource.h>

#include "tests/programs/helpers.h"

static char target[1 << 20], source[sizeof target + 1];
static int pair[2];

static void call(int which, size_t length)
{
	volatile size_t size = length;

	if (which == 0) {
		memcpy(target, source, size);
	} else {
		CHECK(send(pair[0], "x", 1, 0) == 1);
		CHECK((which == 1 ? recv(pair[1], target, size, 0) :
				    recvfrom(pair[1], target, size, 0, NULL,
					     NULL)) == 1);
	}
	CHECK(target[0] == 'x');
}

int main(void)
{
	const struct rlimit no_core = { 0, 0 };

	source[0] = 'x';
	CHECK(setrlimit(RLIMIT_CORE, &no_core) == 0);
	CHECK(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) == 0);
	for (int which = 0; which < 3; which++) {
		call(which, sizeof target);
		pid_t child = fork();
		if (child == 0) {
			call(which, sizeof target + 1);
			_exit(0);
		}
		int status = wait_status(child);
		CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
	}
	puts("all three checks are in force");
	return 0;
}
