/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A vfork child reports a failed exec over a socket and calls _exit, all in
 * the parent's memory. An interposer that wraps vfork in a C function, or
 * tears down at _exit, wrecks the parent.
 */
#include "tests/programs/helpers.h"

static int pair[2];

static void launch(const char *path, int expected)
{
	char *const arguments[] = { "sh", "-c", "exit 3", NULL };
	pid_t child = vfork();

	if (child == 0) {
		execv(path, arguments);
		send(pair[1], &errno, sizeof errno, 0);
		_exit(127);
	}
	int status = wait_status(child);
	CHECK(WIFEXITED(status) && WEXITSTATUS(status) == expected);
}

int main(void)
{
	int reason = 0;

	CHECK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) == 0);
	for (int i = 0; i < 3; i++) {
		launch("/no/such/program", 127);
		CHECK(recv(pair[0], &reason, sizeof reason, 0) ==
			      sizeof reason &&
		      reason == ENOENT);
		work();
		launch("/bin/sh", 3);
	}
	puts("the parent survived six vforks");
	return 0;
}
