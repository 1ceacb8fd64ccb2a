/* SPDX-License-Identifier: Apache-2.0 */
/* syscall(): futex calls, and raw forms of calls that other hooks watch. */
#include "hooks/hook.h"

#include <linux/futex.h>
#include <linux/io_uring.h>
#include <linux/seccomp.h>

#include "hooks/channels.h"
#include "hooks/programs.h"
#include "hooks/restrictions.h"
#include "hooks/rings.h"
#include "preload/confine.h"
#include "preload/held.h"
#include "preload/sampler.h"
#include "preload/signals.h"

/* With six fixed arguments, the compiler can pass the call on by a jump. */
#define PARAMS long number, long a, long b, long c, long d, long e, long f
#define ARGS number, a, b, c, d, e, f

long eeg_syscall(PARAMS) __asm__("syscall");
EEG_DECLARE_REAL(eeg_syscall, "syscall");

static bool futex_waits(long operation)
{
	switch (operation & FUTEX_CMD_MASK) {
	case FUTEX_WAIT:
	case FUTEX_WAIT_BITSET:
	case FUTEX_WAIT_REQUEUE_PI:
	case FUTEX_LOCK_PI:
	case FUTEX_LOCK_PI2:
		return true;
	default:
		return false;
	}
}

static __attribute__((noinline)) long futex(PARAMS)
{
	struct eeg_writer *writer = eeg_writer_for(EEG_FAMILY_PTHREAD);
	unsigned id = futex_waits(b) ? EEG_CALL_futex : EEG_CALL_futex_wake;
	struct eeg_outcome outcome;
	struct eeg_call call;
	long ret;

	/* Only a mark can say that a call in flight has no time-out. */
	if (writer && id == EEG_CALL_futex)
		eeg_note_owner(writer, (void *)a, 0,
			       d ? 0 :
				   EEG_OWNER_UNTIMED |
					       !!(b & FUTEX_PRIVATE_FLAG) *
						       EEG_OWNER_PRIVATE);
	if (!writer ||
	    !eeg_call_begin(&call, writer, id, (uint64_t)a, EEG_FRAME()))
		return EEG_REAL(eeg_syscall)(ARGS);
	ret = EEG_REAL(eeg_syscall)(ARGS);
	outcome = eeg_call_outcome(&call);
	outcome.result = eeg_or_errno(ret);
	if (id == EEG_CALL_futex_wake && !(b & FUTEX_PRIVATE_FLAG))
		outcome.extra = EEG_EXTRA_SHARED;
	outcome.contended =
		id == EEG_CALL_futex ?
			outcome.result != -EAGAIN :
			ret > 0 || (b & FUTEX_CMD_MASK) == FUTEX_UNLOCK_PI;
	if (outcome.contended)
		eeg_call_end(&call, &outcome);
	else
		eeg_call_end_uneventful(&call, id, &outcome, EEG_CALLER());
	return ret;
}

static __attribute__((noinline)) long closing(PARAMS)
{
	long first = number == SYS_close || number == SYS_close_range ? a : b;
	long last = number == SYS_close_range ? b : first;
	long ret;

	eeg_channel_forget_range((unsigned)first, (unsigned)last);
	ret = EEG_REAL(eeg_syscall)(ARGS);
	eeg_channel_forget_range((unsigned)first, (unsigned)last);
	return ret;
}

static __attribute__((noinline)) long restricting(PARAMS)
{
	bool sandboxed = false;
	long ret;

	if (number == SYS_prctl)
		sandboxed = eeg_before_prctl((int)a, (unsigned long)b,
					     (unsigned long)c);
	else if ((unsigned)a == SECCOMP_SET_MODE_FILTER)
		sandboxed = eeg_before_filter((void *)c);
	else if ((unsigned)a == SECCOMP_SET_MODE_STRICT && !(unsigned)b && !c)
		sandboxed = eeg_before_strict_mode();
	ret = EEG_REAL(eeg_syscall)(ARGS);
	if (sandboxed && ret < 0)
		eeg_filter_was_refused();
	return ret;
}

static __attribute__((noinline)) long noticing(PARAMS)
{
	if (number == SYS_setuid)
		eeg_before_becoming((uid_t)a, (uid_t)a, (uid_t)a);
	else if (number == SYS_setreuid)
		eeg_before_becoming((uid_t)a, (uid_t)b, (uid_t)a);
	else if (number == SYS_setresuid)
		eeg_before_becoming((uid_t)a, (uid_t)b, (uid_t)c);
	else if (number != SYS_io_uring_setup)
		eeg_before_losing_paths();
	else if (eeg_process_is_traced())
		eeg_process_remark(EEG_REMARK_IO_URING);
	return EEG_REAL(eeg_syscall)(ARGS);
}

static __attribute__((noinline)) long signalling(PARAMS)
{
	int signal = number == SYS_rt_sigaction ? (int)a : 0;
	long ret;

	if (signal == EEG_SAMPLE_SIGNAL)
		eeg_sampler_give_up_signal();
	eeg_lend_signal(signal);
	if (!signal) {
		eeg_sampler_hold();
		eeg_reveal_mask();
	}
	ret = EEG_REAL(eeg_syscall)(ARGS);
	if (!signal) {
		eeg_conceal_mask();
		eeg_sampler_after_raw_mask();
	}
	eeg_reclaim_signal(signal);
	return ret;
}

static __attribute__((noinline)) long changing_stack(PARAMS)
{
	long ret = EEG_REAL(eeg_syscall)(ARGS);

	if (!ret)
		eeg_sampler_after_altstack((const stack_t *)a, (stack_t *)b);
	return ret;
}

static __attribute__((noinline)) long entering_ring(PARAMS)
{
	struct eeg_ring_wait wait;
	long ret;

	if (!(d & IORING_ENTER_GETEVENTS))
		return EEG_REAL(eeg_syscall)(ARGS);
	eeg_begin_ring_wait(&wait, EEG_FRAME());
	ret = EEG_REAL(eeg_syscall)(ARGS);
	eeg_end_ring_wait(&wait, eeg_or_errno(ret));
	return ret;
}

static __attribute__((noinline)) long executing(PARAMS)
{
	(void)f;
	return eeg_exec_by_number(EEG_REAL(eeg_syscall), number, a, b, c, d, e);
}

static __attribute__((noinline)) long locking(PARAMS)
{
	if (eeg_before_locking_all((int)a))
		return 0;
	return eeg_after_locking_all((int)a, (int)EEG_REAL(eeg_syscall)(ARGS));
}

static __attribute__((noinline)) long passing(PARAMS)
{
	return EEG_REAL(eeg_syscall)(ARGS);
}

/* Every case ends in a jump: a raw vfork or clone must not return here. */
EEG_EXPORT long eeg_syscall(PARAMS)
{
	switch (number) {
	case SYS_futex:
		return futex(ARGS);
	case SYS_close:
	case SYS_close_range:
#ifdef SYS_dup2
	case SYS_dup2:
#endif
	case SYS_dup3:
		return closing(ARGS);
	case SYS_seccomp:
	case SYS_prctl:
		return restricting(ARGS);
	case SYS_setuid:
	case SYS_setreuid:
	case SYS_setresuid:
	case SYS_chroot:
	case SYS_pivot_root:
	case SYS_io_uring_setup:
		return noticing(ARGS);
	case SYS_rt_sigaction:
	case SYS_rt_sigprocmask:
		return signalling(ARGS);
	case SYS_sigaltstack:
		return changing_stack(ARGS);
	case SYS_io_uring_enter:
		return entering_ring(ARGS);
	case SYS_execve:
	case SYS_execveat:
		return executing(ARGS);
	case SYS_mlockall:
		return locking(ARGS);
	default:
		return passing(ARGS);
	}
}
