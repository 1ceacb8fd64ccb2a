/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Children end by _exit, SIGKILL, SIGTERM and abort with text still buffered.
 * An interposer that catches these to save its trace changes the status,
 * flushes the text or leaves handlers set.
 */
#include <sys/resource.h>
#include <sys/stat.h>

#include "tests/programs/helpers.h"

int main(void)
{
	const int endings[] = { 0, SIGKILL, SIGTERM, SIGABRT };
	const struct rlimit no_core = { 0, 0 };
	struct sigaction action;
	struct stat info;

	work();
	for (int number = 1; number < NSIG; number++)
		if (sigaction(number, NULL, &action) == 0)
			CHECK(action.sa_handler == SIG_DFL ||
			      action.sa_handler == SIG_IGN);

	FILE *file = tmpfile();
	CHECK(file != NULL && setrlimit(RLIMIT_CORE, &no_core) == 0);
	for (int i = 0; i < 4; i++) {
		pid_t child = fork();
		if (child == 0) {
			fputs("never flushed", file);
			work();
			if (endings[i] == SIGABRT)
				abort();
			raise(endings[i]);
			_exit(5);
		}
		int status = wait_status(child);
		CHECK(endings[i] ?
			      WIFSIGNALED(status) &&
				      WTERMSIG(status) == endings[i] :
			      WIFEXITED(status) && WEXITSTATUS(status) == 5);
	}
	CHECK(fstat(fileno(file), &info) == 0 && info.st_size == 0);
	CHECK(waitpid(-1, NULL, WNOHANG) == -1 && errno == ECHILD);
	puts("four endings reported exactly");
	return 0;
}
