/* SPDX-License-Identifier: Apache-2.0 */
/* Computes under a seccomp filter that kills at any timer call, and at the
 * return from any signal. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "tests/programs/helpers.h"

#define KILL_AT(call)                                          \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), \
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)

static void *compute(void *unused)
{
	compute_for(20);
	return unused;
}

int main(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
			 offsetof(struct seccomp_data, nr)),
		KILL_AT(timer_create),
		KILL_AT(timer_delete),
		KILL_AT(timer_settime),
		KILL_AT(getrusage),
		KILL_AT(rt_sigreturn),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	work();
	compute_for(40);
	CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	CHECK(!prctl(
		PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		&(struct sock_fprog){ sizeof(code) / sizeof(*code), code }));
	compute_for(20);
	run_in_thread(compute, NULL);
}
