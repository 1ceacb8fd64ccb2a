/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/seccomp.h"

#include <linux/audit.h>
#include <linux/seccomp.h>

#define MAX_FORKS 16
#define MAX_STEPS 65536

/* Every system call made through eeg_sys_for_signals(), and a handler's. */
static const uint16_t for_signals[] = {
	SYS_getpid,	    SYS_gettid,
	SYS_mmap,	    SYS_rt_sigaction,
	SYS_rt_sigprocmask, SYS_rt_sigqueueinfo,
	SYS_rt_sigreturn,   SYS_rt_tgsigqueueinfo,
};

/* Through eeg_sys_optional(). */
static const uint16_t optional[] = {
	SYS_fallocate,	  SYS_fcntl,	     SYS_flock,
	SYS_fsetxattr,	  SYS_getegid,	     SYS_mlock2,
	SYS_mlockall,	  SYS_munlockall,    SYS_getrusage,
	SYS_pread64,	  SYS_rt_sigpending, SYS_sched_getaffinity,
	SYS_timer_create, SYS_timer_delete,  SYS_timer_settime,
};

/* And through eeg_sys(). */
static const uint16_t needed[] = {
	SYS_clock_gettime,   SYS_close,	     SYS_fchmod,      SYS_fchownat,
	SYS_fstat,	     SYS_ftruncate,  SYS_futex,	      SYS_getcwd,
	SYS_getdents64,	     SYS_geteuid,    SYS_getpeername, SYS_getppid,
	SYS_getsockname,     SYS_getsockopt, SYS_ioctl,	      SYS_madvise,
	SYS_mkdirat,	     SYS_mprotect,   SYS_mremap,      SYS_munlock,
	SYS_munmap,	     SYS_newfstatat, SYS_openat,      SYS_prctl,
	SYS_prlimit64,	     SYS_read,	     SYS_readlinkat,  SYS_recvfrom,
	SYS_rt_sigtimedwait, SYS_sendto,     SYS_sigaltstack, SYS_socket,
	SYS_statfs,	     SYS_tgkill,     SYS_uname,	      SYS_unlinkat,
	SYS_write,
};

/* What eeg-record's stub and dlopen() must have granted. */
static const uint16_t for_loading[] = {
	SYS_brk,	SYS_close,	     SYS_fstat,
	SYS_futex,	SYS_getpid,	     SYS_getrandom,
	SYS_gettid,	SYS_madvise,	     SYS_memfd_create,
	SYS_mmap,	SYS_mprotect,	     SYS_munmap,
	SYS_newfstatat, SYS_openat,	     SYS_pread64,
	SYS_read,	SYS_restart_syscall, SYS_rt_sigprocmask,
	SYS_tgkill,
};

/* One way through the filter. An argument of the call is an unknown value. */
struct path {
	uint32_t value;
	uint16_t next;
	bool known;
};

struct run {
	struct path now;
	struct path pending[MAX_FORKS];
	unsigned pending_count;
};

static bool take_branch(struct run *run, const struct sock_filter *jump)
{
	struct path *now = &run->now;
	bool taken = (BPF_OP(jump->code) == BPF_JEQ && now->value == jump->k) ||
		     (BPF_OP(jump->code) == BPF_JGT && now->value > jump->k) ||
		     (BPF_OP(jump->code) == BPF_JGE && now->value >= jump->k) ||
		     (BPF_OP(jump->code) == BPF_JSET && (now->value & jump->k));

	if (!now->known) {
		if (run->pending_count == MAX_FORKS)
			return false;
		run->pending[run->pending_count] = *now;
		run->pending[run->pending_count++].next +=
			taken ? jump->jf : jump->jt;
	}
	now->next += taken ? jump->jt : jump->jf;
	return true;
}

static bool allows(const struct sock_filter *code, unsigned length,
		   uint32_t number)
{
	struct run run = { 0 };
	struct path *now = &run.now;

	for (int steps = 0; steps < MAX_STEPS && now->next < length; steps++) {
		const struct sock_filter *op = &code[now->next++];
		uint32_t action = op->k & SECCOMP_RET_ACTION_FULL;

		switch (op->code) {
		case BPF_LD | BPF_W | BPF_ABS:
			now->known = op->k < offsetof(struct seccomp_data,
						      instruction_pointer);
			now->value = op->k ? EEG_ARCH_AUDIT : number;
			break;
		case BPF_ALU | BPF_AND | BPF_K:
			now->value &= op->k;
			break;
		case BPF_JMP | BPF_JA:
			now->next += (uint16_t)op->k;
			break;
		case BPF_JMP | BPF_JEQ | BPF_K:
		case BPF_JMP | BPF_JGT | BPF_K:
		case BPF_JMP | BPF_JGE | BPF_K:
		case BPF_JMP | BPF_JSET | BPF_K:
			if (!take_branch(&run, op))
				return false;
			break;
		case BPF_RET | BPF_K:
			if (action != SECCOMP_RET_ALLOW &&
			    action != SECCOMP_RET_LOG)
				return false;
			if (!run.pending_count)
				return true;
			*now = run.pending[--run.pending_count];
			break;
		default:
			return false;
		}
	}
	return false;
}

static bool allows_all(const struct sock_filter *code, unsigned length,
		       const uint16_t *numbers, size_t count)
{
	while (count && allows(code, length, *numbers++))
		count--;
	return !count;
}

bool eeg_filter_spares_signals(const struct sock_filter *code, unsigned length)
{
	return allows_all(code, length, for_signals, EEG_COUNT_OF(for_signals));
}

bool eeg_filter_spares_options(const struct sock_filter *code, unsigned length)
{
	return allows_all(code, length, optional, EEG_COUNT_OF(optional));
}

bool eeg_filter_spares_us(const struct sock_filter *code, unsigned length)
{
	return allows_all(code, length, needed, EEG_COUNT_OF(needed)) &&
	       eeg_filter_spares_signals(code, length);
}

bool eeg_filter_spares_loading(const struct sock_filter *code, unsigned length)
{
	return allows_all(code, length, for_loading,
			  EEG_COUNT_OF(for_loading)) &&
	       eeg_filter_spares_signals(code, length);
}
