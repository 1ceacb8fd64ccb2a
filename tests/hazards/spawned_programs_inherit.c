/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Starts itself in every way, with SIGBUS blocked and ignored and a variable
 * added. Each child prints its signals, environment and arguments. An
 * interposer that passes something on to its children must hide it from them.
 */
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

#include "tests/programs/helpers.h"

static bool is_tracers(const char *entry)
{
	static const char *const names[] = { "LD_PRELOAD=", "EEG_",
					     "TMPDIR=", "PWD=" };

	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++)
		if (!strncmp(entry, names[i], strlen(names[i])))
			return true;
	return false;
}

static int describe(char **argv, char **envp)
{
	struct sigaction action;
	char **entry = envp;
	sigset_t mask;
	int count = 0;

	CHECK(envp == environ);
	for (; *entry; entry++)
		count += !is_tracers(*entry);
	/* As Go's runtime finds it. */
	CHECK(getauxval((unsigned long)entry[1]) == (unsigned long)entry[2] &&
	      entry[1]);
	CHECK(!sigaction(SIGBUS, NULL, &action) &&
	      !sigprocmask(0, NULL, &mask));
	printf("%s: %d variables, ignored %d, blocked %d %d\n", argv[1], count,
	       action.sa_handler == SIG_IGN, sigismember(&mask, SIGBUS),
	       sigismember(&mask, SIGSTKFLT));
	work();
	return 0;
}

static void exec_in_child(char *self, int way)
{
	char *words[] = { self, "exec", NULL };
	pid_t child = fork();

	if (!child && way == 0)
		execv(self, words);
	if (!child && way == 1)
		execlp(self, self, "list", (char *)NULL);
	if (!child)
		syscall(SYS_execve, self, words, environ);
	CHECK(wait_status(child) == 0);
}

static void start_all(char *self)
{
	char *words[] = { self, "spawn", NULL }, line[200];
	pid_t child;
	FILE *pipe;

	for (int way = 0; way < 3; way++)
		exec_in_child(self, way);
	CHECK(!posix_spawn(&child, self, NULL, NULL, words, environ));
	CHECK(wait_status(child) == 0);
	CHECK(!system("echo \"$0 $# $LINENO\"; tr -d '\\0' </proc/$$/cmdline; "
		      "\"$SELF\" system"));
	pipe = popen("\"$SELF\" popen", "r");
	CHECK(pipe && fgets(line, sizeof(line), pipe) && !pclose(pipe));
	fputs(line, stdout);
}

int main(int argc, char **argv, char **envp)
{
	sigset_t bus;

	setvbuf(stdout, NULL, _IONBF, 0);
	if (argc > 1)
		return describe(argv, envp);
	CHECK(!setenv("SELF", argv[0], 1));
	start_all(argv[0]);
	sigemptyset(&bus);
	sigaddset(&bus, SIGBUS);
	CHECK(!sigprocmask(SIG_BLOCK, &bus, NULL) &&
	      signal(SIGBUS, SIG_IGN) == SIG_DFL);
	/* More than an interposer would copy on the stack. */
	for (int i = 0; i < 1000; i++) {
		char name[16];

		snprintf(name, sizeof(name), "MORE%d", i);
		CHECK(!setenv(name, "x", 1));
	}
	start_all(argv[0]);
	return 0;
}
