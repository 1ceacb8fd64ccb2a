/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Forbids itself to grow any file, then works in a new thread and a new
 * process. An interposer that writes or extends its trace file gets the
 * program killed by SIGXFSZ.
 */
#include <sys/resource.h>

#include "tests/programs/helpers.h"

static int pair[2];

static void *serve(void *unused)
{
	chatter(pair, 5000);
	return unused;
}

int main(void)
{
	struct rlimit usual, none;
	pthread_t thread;

	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0 &&
	      getrlimit(RLIMIT_FSIZE, &usual) == 0);
	none = (struct rlimit){ 0, usual.rlim_max };
	CHECK(setrlimit(RLIMIT_FSIZE, &none) == 0);
	serve(NULL);
	CHECK(pthread_create(&thread, NULL, serve, NULL) == 0 &&
	      pthread_join(thread, NULL) == 0);
	pid_t child = fork();
	if (child == 0) {
		serve(NULL);
		exit(0);
	}
	CHECK(wait_status(child) == 0);
	CHECK(setrlimit(RLIMIT_FSIZE, &usual) ==
	      0); /* standard output may be a file */
	puts("worked without writing any file");
	return 0;
}
