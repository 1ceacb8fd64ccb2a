/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Spawns itself with a one-variable environment; the child expects that
 * variable and descriptors 0 to 2, nothing else. An interposer leaks its trace
 * file or puts its own variables back.
 */
#include <dirent.h>
#include <spawn.h>

#include "tests/programs/helpers.h"

int main(int argc, char **argv)
{
	if (argc > 1) {
		CHECK(environ[0] && strcmp(environ[0], "ONLY=this") == 0 &&
		      !environ[1]);
		DIR *list = opendir("/proc/self/fd");
		CHECK(list != NULL);
		for (struct dirent *entry; (entry = readdir(list));)
			CHECK(atoi(entry->d_name) <= 2 ||
			      atoi(entry->d_name) == dirfd(list));
		work();
		return 0;
	}
	if (!getenv("RESTARTED")) { /* first drop whatever the shell left open
				     */
		CHECK(setenv("RESTARTED", "1", 1) == 0);
		closefrom(3);
		execv("/proc/self/exe", argv);
		CHECK(!"exec failed");
	}

	char *const arguments[] = { argv[0], "child", NULL }, *const only[] = {
		"ONLY=this", NULL
	};
	pid_t child;

	work();
	CHECK(posix_spawn(&child, "/proc/self/exe", NULL, NULL, arguments,
			  only) == 0);
	CHECK(wait_status(child) == 0);
	child = fork();
	if (child == 0) {
		work();
		execve("/proc/self/exe", arguments, only);
		_exit(127);
	}
	CHECK(wait_status(child) == 0);
	puts("both children started clean");
	return 0;
}
