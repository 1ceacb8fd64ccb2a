/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Uses up its descriptor limit, then works in a new thread and a new process.
 * An interposer that must open a file at that point complains, exits, or keeps
 * the one slot the program frees.
 */
#include <sys/resource.h>

#include "tests/programs/helpers.h"

static int pair[2];

static void *serve(void *unused)
{
	chatter(pair, 3000);
	return unused;
}

int main(void)
{
	const struct rlimit limit = { 32, 32 };
	pthread_t thread;
	int last = -1;

	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
	CHECK(setrlimit(RLIMIT_NOFILE, &limit) == 0);
	for (int fd; (fd = dup(pair[0])) >= 0;)
		last = fd;
	CHECK(errno == EMFILE);
	CHECK(pthread_create(&thread, NULL, serve, NULL) == 0);
	CHECK(pthread_join(thread, NULL) == 0);

	pid_t child = fork();
	if (child == 0) {
		serve(NULL);
		_exit(0);
	}
	CHECK(wait_status(child) == 0);

	CHECK(close(last) == 0);
	CHECK(pthread_create(&thread, NULL, serve, NULL) == 0);
	CHECK(pthread_join(thread, NULL) == 0);
	CHECK(dup(pair[0]) == last);
	puts("worked at the descriptor limit");
	return 0;
}
