/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Closes every descriptor above 2 with one system call, then opens files that
 * reuse the numbers. An interposer, or its unwinder, goes on reading, writing
 * or closing the numbers it remembers.
 */
#include <sys/stat.h>
#include <sys/syscall.h>

#include "tests/programs/helpers.h"

static int pair[2];

static void *serve(void *unused)
{
	work();
	chatter(pair, 10000);
	return unused;
}

int main(void)
{
	enum {
		FILES = 12
	};
	int files[FILES];
	pthread_t thread;
	struct stat info;

	work();
	if (syscall(SYS_close_range, 3, ~0U, 0) != 0)
		closefrom(3);
	for (int i = 0; i < FILES; i++) {
		FILE *file = tmpfile();
		CHECK(file != NULL);
		files[i] = fileno(file);
		CHECK(pwrite(files[i], "settings", 8, 0) == 8);
	}
	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
	CHECK(pthread_create(&thread, NULL, serve, NULL) == 0);
	CHECK(pthread_join(thread, NULL) == 0);
	usleep(150000);
	for (int i = 0; i < FILES; i++) {
		CHECK(fstat(files[i], &info) == 0 && S_ISREG(info.st_mode) &&
		      info.st_size == 8);
		CHECK(lseek(files[i], 0, SEEK_CUR) == 0);
	}
	puts("the daemon's files are untouched");
	return 0;
}
