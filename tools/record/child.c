/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/record/child.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "preload/attach_request.h"
#include "tools/base/files.h"
#include "tools/common/command.h"

/* As shells have them. */
enum {
	CANNOT_RUN = 126,
	NOT_FOUND = 127,
	KILLED = 128,
};

char *eeg_library_path(void)
{
	static const char *const places[] = { EEG_LIBRARY,
					      "../lib/" EEG_LIBRARY };
	char *real = NULL;

	for (size_t i = 0; !real && i < EEG_COUNT_OF(places); i++) {
		char *path = eeg_beside_program(places[i]);

		real = realpath(path, NULL);
		free(path);
	}
	return real;
}

/* The loader splits paths at spaces and colons. */
static char *find_library(void)
{
	char *path = eeg_library_path();

	if (path && !strpbrk(path, " :"))
		return path;
	if (path)
		eeg_warn("%s: LD_PRELOAD cannot hold a space or a colon; "
			 "trying " EEG_LIBRARY " by name",
			 path);
	free(path);
	return eeg_format(EEG_LIBRARY);
}

static __attribute__((noreturn)) void become(char **words, const char *folder,
					     int gate)
{
	const char *others = getenv("LD_PRELOAD");
	char byte;

	if (!others || !strstr(others, EEG_LIBRARY))
		setenv("LD_PRELOAD",
		       eeg_format(others && *others ? "%s:%s" : "%s",
				  find_library(), others),
		       true);
	setenv("EEG_DIR", folder, true);
	while (read(gate, &byte, 1) < 0 && errno == EINTR)
		continue;
	execvp(*words, words);
	byte = errno == ENOENT;
	eeg_warn("%s: %s", *words, strerror(errno));
	_exit(byte ? NOT_FOUND : CANNOT_RUN);
}

static sigset_t signals_to_take(bool has_child)
{
	static const int passed[] = { SIGQUIT,	SIGUSR1, SIGUSR2, SIGALRM,
				      SIGWINCH, SIGABRT, SIGPWR,  SIGCHLD };
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGHUP);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	for (size_t i = 0; has_child && i < EEG_COUNT_OF(passed); i++)
		sigaddset(&set, passed[i]);
	for (int number = SIGRTMIN; has_child && number <= SIGRTMAX; number++)
		sigaddset(&set, number);
	return set;
}

bool eeg_child_prepare(struct eeg_child *child, char **words,
		       const char *folder)
{
	sigset_t taken = signals_to_take(words), before;
	/* Were it ignored, the child would leave no status. */
	void (*on_child)(int) = signal(SIGCHLD, SIG_DFL);
	int gate[2] = { -1, -1 };

	sigprocmask(SIG_BLOCK, &taken, &before);
	*child = (struct eeg_child){
		.signals = signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK)
	};
	if (child->signals < 0 ||
	    (words && (pipe2(gate, O_CLOEXEC) || (child->pid = fork()) < 0))) {
		eeg_warn("cannot start: %s", strerror(errno));
		return false;
	}
	if (words && !child->pid) {
		close(gate[1]);
		signal(SIGCHLD, on_child);
		sigprocmask(SIG_SETMASK, &before, NULL);
		become(words, folder, gate[0]);
	}
	if (words)
		close(gate[0]);
	child->gate = gate[1];
	/* A full file or a closed terminal must not end the recorder under the
	 * command. */
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
	return true;
}

void eeg_child_release(struct eeg_child *child)
{
	if (child->pid)
		close(child->gate);
}

void eeg_child_attend(struct eeg_child *child, int timeout_ms)
{
	struct signalfd_siginfo received;

	poll(&(struct pollfd){ child->signals, POLLIN, 0 }, 1, timeout_ms);
	while (!child->has_ended &&
	       read(child->signals, &received, sizeof(received)) ==
		       sizeof(received)) {
		int number = (int)received.ssi_signo;
		/* A terminal signals the whole group, so the child has had its
		 * own. */
		bool is_shared = received.ssi_code == SI_KERNEL &&
				 number != SIGALRM &&
				 !(number == SIGHUP && getsid(0) == getpid());

		if (!child->pid)
			child->has_ended = true;
		else if (number == SIGCHLD)
			child->has_ended = waitpid(child->pid, &child->status,
						   WNOHANG) == child->pid;
		else if (!is_shared && (pid_t)received.ssi_pid != child->pid)
			kill(child->pid, number);
	}
}

int eeg_child_imitate(const struct eeg_child *child)
{
	sigset_t fatal;

	if (!WIFSIGNALED(child->status))
		return WEXITSTATUS(child->status);
	/* Or our core would replace the command's. */
	prctl(PR_SET_DUMPABLE, 0);
	signal(WTERMSIG(child->status), SIG_DFL);
	sigemptyset(&fatal);
	sigaddset(&fatal, WTERMSIG(child->status));
	sigprocmask(SIG_UNBLOCK, &fatal, NULL);
	raise(WTERMSIG(child->status));
	return KILLED + WTERMSIG(child->status);
}
