/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/record/waits.h"

#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "format/calls.h"
#include "tools/record/descriptors.h"

#define LOCKED_WITH_WAITERS 2

enum subject {
	NOTHING,
	DESCRIPTOR, /* the first argument is one */
	CHILD,
};

static const struct row {
	long number;
	unsigned call;
	enum subject subject;
} rows[] = {
#define ROW(name, subject)                           \
	{                                            \
		SYS_##name, EEG_CALL_##name, subject \
	}
	ROW(read, DESCRIPTOR),
	ROW(readv, DESCRIPTOR),
	ROW(recvfrom, DESCRIPTOR),
	ROW(recvmsg, DESCRIPTOR),
	ROW(recvmmsg, DESCRIPTOR),
	ROW(write, DESCRIPTOR),
	ROW(writev, DESCRIPTOR),
	ROW(sendto, DESCRIPTOR),
	ROW(sendmsg, DESCRIPTOR),
	ROW(sendfile, DESCRIPTOR),
	ROW(accept, DESCRIPTOR),
	ROW(accept4, DESCRIPTOR),
	ROW(fsync, DESCRIPTOR),
	ROW(fdatasync, DESCRIPTOR),
	ROW(flock, DESCRIPTOR),
	ROW(fcntl, DESCRIPTOR),
	ROW(connect, NOTHING),
	ROW(msync, NOTHING),
	ROW(ppoll, NOTHING),
	ROW(epoll_pwait, NOTHING),
	ROW(nanosleep, NOTHING),
	ROW(clock_nanosleep, NOTHING),
	ROW(semop, NOTHING),
	ROW(semtimedop, NOTHING),
	ROW(msgrcv, NOTHING),
	ROW(msgsnd, NOTHING),
	ROW(io_uring_enter, NOTHING),
	ROW(wait4, CHILD),
	ROW(waitid, CHILD),
	{ SYS_pread64, EEG_CALL_pread, DESCRIPTOR },
	{ SYS_pwrite64, EEG_CALL_pwrite, DESCRIPTOR },
	{ SYS_pselect6, EEG_CALL_pselect, NOTHING },
	{ SYS_openat, EEG_CALL_open, NOTHING },
	{ SYS_rt_sigsuspend, EEG_CALL_sigsuspend, NOTHING },
	{ SYS_rt_sigtimedwait, EEG_CALL_sigtimedwait, NOTHING },
#ifdef SYS_epoll_pwait2
	ROW(epoll_pwait2, NOTHING),
#endif
#ifdef SYS_poll
	ROW(poll, NOTHING),
	ROW(select, NOTHING),
	ROW(epoll_wait, NOTHING),
	ROW(pause, NOTHING),
#endif
#undef ROW
};

static void name_mutex(struct eeg_seen_wait *wait, uint32_t tid, bool is_timed)
{
	wait->call = is_timed ? EEG_CALL_pthread_mutex_timedlock :
				EEG_CALL_pthread_mutex_lock;
	wait->owner = eeg_peek_at(
		tid, wait->subject + offsetof(pthread_mutex_t, __data.__owner),
		sizeof(int));
}

/* It has two futexes, which share a word. */
static void name_rwlock(struct eeg_seen_wait *wait, uint32_t tid, bool reads,
			bool is_timed)
{
	wait->call = reads ? (is_timed ? EEG_CALL_pthread_rwlock_timedrdlock :
					 EEG_CALL_pthread_rwlock_rdlock) :
			     (is_timed ? EEG_CALL_pthread_rwlock_timedwrlock :
					 EEG_CALL_pthread_rwlock_wrlock);
	wait->subject = (wait->subject & -sizeof(uint64_t)) -
			offsetof(pthread_rwlock_t, __data.__wrphase_futex);
	wait->owner = eeg_peek_at(
		tid,
		wait->subject + offsetof(pthread_rwlock_t, __data.__cur_writer),
		sizeof(int));
}

/* Likewise. */
static void name_condition(struct eeg_seen_wait *wait,
			   const struct eeg_watched_thread *thread,
			   bool is_timed)
{
	const struct eeg_interpreter *python = &thread->process->python;
	uint64_t holder;

	wait->call = is_timed ? EEG_CALL_pthread_cond_timedwait :
				EEG_CALL_pthread_cond_wait;
	wait->subject = (wait->subject & -sizeof(uint64_t)) -
			offsetof(pthread_cond_t, __data.__g_signals);
	if (!is_timed ||
	    wait->subject - python->state_start >= python->state_size)
		return;
	wait->call = EEG_CALL_gil_wait;
	holder = eeg_peek_at(thread->tid, wait->subject - EEG_PYTHON_GIL_HOLDER,
			     sizeof(holder));
	wait->owner =
		eeg_peek_at(thread->tid, holder + python->layout->thread_id,
			    sizeof(holder));
}

/* The thread whose descriptor holds that address, or 0. */
static uint64_t handle_around(const struct eeg_watched_process *process,
			      uint64_t address)
{
	eeg_for_each(thread, &process->threads)
		if ((*thread)->python.handle &&
		    address - (*thread)->python.handle < EEG_HANDLE_BYTES)
			return (*thread)->python.handle;
	return 0;
}

/*
 * libc's exported names tell most of its waits apart. Semaphores, joins and
 * some mutexes end in functions that have none, and are known by their words.
 */
static void name_futex(struct eeg_seen_wait *wait,
		       const struct eeg_watched_thread *thread,
		       const struct eeg_system_call *call,
		       const struct eeg_unwound *stack)
{
	int operation = (int)call->arguments[1] & FUTEX_CMD_MASK;
	uint64_t joined = handle_around(thread->process, *call->arguments);
	uint32_t expected = (uint32_t)call->arguments[2];
	bool is_timed = call->arguments[3];

	wait->call = EEG_CALL_futex;
	wait->subject = *call->arguments;
	wait->notes =
		call->arguments[1] & FUTEX_PRIVATE_FLAG ? EEG_OWNER_PRIVATE : 0;
	if (!eeg_is_in_libc(stack, "") || eeg_is_in_libc(stack, "syscall") ||
	    eeg_is_in_libc(stack, "pthread_once")) {
		wait->notes |= is_timed ? 0 : EEG_OWNER_UNTIMED;
	} else if (eeg_is_in_libc(stack, "lll_lock_wait_private")) {
		/* A stream's lock has its owner after a count. */
		wait->call = EEG_CALL_libc_lock;
		wait->owner = handle_around(
			thread->process,
			eeg_peek_at(thread->tid,
				    wait->subject + sizeof(uint64_t),
				    sizeof(uint64_t)));
	} else if (eeg_is_in_libc(stack, "pthread_barrier_wait")) {
		wait->call = EEG_CALL_pthread_barrier_wait;
	} else if (eeg_is_in_libc(stack, "pthread_rwlock_")) {
		name_rwlock(wait, thread->tid, eeg_is_in_libc(stack, "rdlock"),
			    is_timed);
	} else if (operation == FUTEX_WAIT_BITSET &&
		   eeg_is_in_libc(stack, "pthread_cond_")) {
		name_condition(wait, thread, is_timed);
	} else if (operation == FUTEX_WAIT_BITSET && joined) {
		*wait = (struct eeg_seen_wait){
			.call = is_timed ? EEG_CALL_pthread_timedjoin_np :
					   EEG_CALL_pthread_join,
			.subject = joined
		};
	} else if (operation == FUTEX_WAIT_BITSET && !expected) {
		wait->call =
			is_timed ? EEG_CALL_sem_timedwait : EEG_CALL_sem_wait;
	} else if (operation == FUTEX_LOCK_PI ||
		   expected == LOCKED_WITH_WAITERS ||
		   (expected & FUTEX_WAITERS)) {
		name_mutex(wait, thread->tid, is_timed);
	}
}

static const struct row *row_of(long number)
{
	for (size_t i = 0; i < EEG_COUNT_OF(rows); i++)
		if (rows[i].number == number)
			return &rows[i];
	return NULL;
}

int eeg_awaited_descriptor(uint32_t tid, const struct eeg_system_call *call,
			   unsigned *id)
{
	const struct row *row = row_of(call->number);
	struct pollfd only;

	*id = row ? row->call : 0;
	if (row && row->subject == DESCRIPTOR)
		return (int)*call->arguments;
	return (*id == EEG_CALL_poll || *id == EEG_CALL_ppoll) &&
			       call->arguments[1] == 1 &&
			       eeg_read_memory(tid, *call->arguments, &only,
					       sizeof(only)) == sizeof(only) &&
			       (only.events & POLLIN) ?
		       only.fd :
		       -1;
}

/* After a stop, the kernel goes on with a timed wait under another number. */
static long restarted(const struct eeg_unwound *stack)
{
	return eeg_is_in_libc(stack, "sleep") ? SYS_clock_nanosleep :
	       eeg_is_in_libc(stack, "poll")  ? SYS_ppoll :
						SYS_futex;
}

bool eeg_name_wait(struct eeg_seen_wait *wait,
		   const struct eeg_watched_thread *thread,
		   struct eeg_system_call call, const struct eeg_unwound *stack)
{
	const struct row *row;
	int32_t child;

	*wait = (struct eeg_seen_wait){ 0 };
	call.number = call.number == SYS_restart_syscall ? restarted(stack) :
							   call.number;
	if (call.number == SYS_futex) {
		name_futex(wait, thread, &call, stack);
		return true;
	}
	if (!(row = row_of(call.number)))
		return false;
	wait->has_channel = eeg_describe_descriptor(
		thread->process->pid,
		(uint32_t)eeg_awaited_descriptor(thread->tid, &call,
						 &wait->call),
		&wait->channel);
	if (wait->call == EEG_CALL_sigtimedwait && !call.arguments[2])
		wait->call = EEG_CALL_sigwait;
	child = (int32_t)(row->call == EEG_CALL_wait4 ? call.arguments[0] :
			  *call.arguments == P_PID    ? call.arguments[1] :
							0);
	wait->subject =
		row->subject == CHILD && child > 0 ? (uint64_t)child : 0;
	return true;
}
