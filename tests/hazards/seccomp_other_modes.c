/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Children enter strict mode, forbid the TSC, install a filter through prctl
 * while another thread works, and install one that forbids only ptrace. An
 * interposer dies by reading the TSC, or gives up under a harmless filter.
 */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "tests/programs/helpers.h"

static int pair[2];

static void forbid(unsigned number, unsigned flags)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { 4, rules };

	CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL) == -1 &&
	      errno == EFAULT);
	CHECK(!(flags ? syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags,
				&filter) :
			prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)));
}

static void *talk(void *unused)
{
	chatter(pair, 5000);
	return unused;
}

static void strict(void)
{
	char byte;

	CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT));
	CHECK(write(pair[0], "s", 1) == 1 && read(pair[1], &byte, 1) == 1);
	syscall(SYS_exit, 0);
}

static void no_tsc(void)
{
	CHECK(!prctl(PR_SET_TSC, PR_TSC_SIGSEGV));
	run_in_thread(talk, NULL);
}

static void all_threads(void)
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, talk, NULL));
	forbid(SYS_truncate, SECCOMP_FILTER_FLAG_TSYNC);
	CHECK(!pthread_join(thread, NULL));
}

static void then_exec(void)
{
	forbid(SYS_mremap, 0);
	CHECK(system("exit 0") == 0);
	execlp("true", "true", (char *)NULL);
	_exit(1);
}

static void harmless(void)
{
	forbid(SYS_ptrace, 0);
	run_in_thread(talk, NULL);
}

int main(void)
{
	void (*const ways[])(void) = { strict, no_tsc, all_threads, then_exec,
				       harmless };

	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
	for (int i = 0; i < 5; i++) {
		pid_t child = fork();

		if (!child) {
			ways[i]();
			exit(0);
		}
		printf("status %d\n", wait_status(child));
		fflush(stdout);
	}
	work();
	return 0;
}
