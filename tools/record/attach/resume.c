/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/record/attach/resume.h"

#ifdef __x86_64__
#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "tools/record/descriptors.h"

#define SYSCALL_BYTES 2
#define MS 1000000
#define SECOND 1000000000

/* The kernel's own, which no header has. */
enum {
	ERESTARTSYS = 512,
	ERESTARTNOINTR,
	ERESTARTNOHAND,
	ERESTART_RESTARTBLOCK = 516,
};

enum limit {
	KEPT, /* by the kernel, or there is none */
	MILLISECONDS,
	TIMESPEC,
	RECEIVING, /* a socket's, if it has one */
	SENDING,
	UNKNOWN,
};

enum transfer {
	NONE,
	BYTES,
	VECTOR,
	MESSAGE,
};

static const struct row {
	long number;
	enum limit limit;
	int argument; /* the limit's; or a receive's flags, if it has any */
	enum transfer transfer;
} rows[] = {
	{ .number = SYS_futex },
	{ .number = SYS_nanosleep },
	{ .number = SYS_clock_nanosleep },
	{ .number = SYS_restart_syscall },
	{ .number = SYS_poll },
	{ .number = SYS_ppoll },
	{ .number = SYS_select },
	{ .number = SYS_pselect6 },
	{ .number = SYS_wait4 },
	{ .number = SYS_waitid },
	{ .number = SYS_pause },
	{ .number = SYS_rt_sigsuspend },
	{ .number = SYS_flock },
	{ .number = SYS_fcntl },
	{ .number = SYS_openat },
	{ .number = SYS_msgrcv },
	{ .number = SYS_msgsnd },
	{ .number = SYS_mq_timedreceive },
	{ .number = SYS_mq_timedsend },
	{ .number = SYS_semop },
	{ SYS_epoll_wait, MILLISECONDS, 3, NONE },
	{ SYS_epoll_pwait, MILLISECONDS, 3, NONE },
	{ SYS_epoll_pwait2, TIMESPEC, 3, NONE },
	{ SYS_rt_sigtimedwait, TIMESPEC, 2, NONE },
	{ SYS_semtimedop, TIMESPEC, 3, NONE },
	{ SYS_io_getevents, UNKNOWN, 0, NONE },
	{ SYS_io_uring_enter, UNKNOWN, 0, NONE },
	{ SYS_recvmmsg, UNKNOWN, 0, NONE },
	{ SYS_sendmmsg, UNKNOWN, 0, NONE },
	{ SYS_sendfile, UNKNOWN, 0, NONE },
	{ SYS_splice, UNKNOWN, 0, NONE },
	{ SYS_accept, RECEIVING, 0, NONE },
	{ SYS_accept4, RECEIVING, 0, NONE },
	{ SYS_read, RECEIVING, 0, BYTES },
	{ SYS_readv, RECEIVING, 0, VECTOR },
	{ SYS_recvfrom, RECEIVING, 3, BYTES },
	{ SYS_recvmsg, RECEIVING, 2, MESSAGE },
	{ SYS_connect, SENDING, 0, NONE },
	{ SYS_write, SENDING, 0, BYTES },
	{ SYS_writev, SENDING, 0, VECTOR },
	{ SYS_sendto, SENDING, 0, BYTES },
	{ SYS_sendmsg, SENDING, 0, MESSAGE },
};

static const struct row *row_of(long number)
{
	for (size_t i = 0; i < EEG_COUNT_OF(rows); i++)
		if (rows[i].number == number)
			return &rows[i];
	return NULL;
}

bool eeg_is_resumable(long number)
{
	return row_of(number);
}

static unsigned long long *argument_in(struct user_regs_struct *registers,
				       int index)
{
	unsigned long long *all[] = { &registers->rdi, &registers->rsi,
				      &registers->rdx, &registers->r10,
				      &registers->r8,  &registers->r9 };

	return all[index];
}

/* When it last ran, in ms by its processor's clock; or 0. */
static double last_run_of(uint32_t tid)
{
	char text[512];
	const char *at =
		eeg_read_text(text, sizeof(text), "/proc/%u/sched", tid) ?
			strstr(text, "se.exec_start") :
			NULL;

	return at && (at = strchr(at, ':')) ? strtod(at + 1, NULL) : 0;
}

/* That clock leaves out interrupts and stolen time, so the sleep may be a
 * little older. Only a thread on that processor can read it. */
static bool date_sleep(struct eeg_interruption *stop)
{
	double then = last_run_of(stop->tid), now = 0;
	struct eeg_task_status status;
	cpu_set_t own, there;

	CPU_ZERO(&there);
	if (!eeg_read_status(stop->tid, &status) ||
	    sched_getaffinity(0, sizeof(own), &own))
		return false;
	CPU_SET(status.last_cpu, &there);
	if (!sched_setaffinity(0, sizeof(there), &there)) {
		/* This brings our own figure up to date. */
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &(struct timespec){ 0 });
		now = last_run_of((uint32_t)gettid());
		stop->asleep_since_ns =
			eeg_now_ns() - (uint64_t)(EEG_MAX(now - then, 0) * MS);
		sched_setaffinity(0, sizeof(own), &own);
	}
	return then > 0 && now > 0;
}

/* A socket's time-out cannot be shortened for one call. */
static bool has_socket_limit(uint32_t pid, uint32_t fd, int option)
{
	struct timeval limit;
	char name[16];

	eeg_name_descriptor(pid, fd, name, sizeof(name));
	return !strncmp(name, "socket:", strlen("socket:")) &&
	       (!eeg_socket_option(pid, fd, option, &limit, sizeof(limit)) ||
		limit.tv_sec || limit.tv_usec);
}

bool eeg_prepare_interruption(struct eeg_interruption *stop)
{
	struct eeg_system_call call;
	struct eeg_task_facts facts;
	const struct row *row;
	enum eeg_doing doing;

	eeg_read_task_facts(stop->tid, &facts);
	stop->sleeps = facts.sleeps;
	stop->asleep_since_ns = 0;
	doing = eeg_read_system_call(stop->tid, &call);
	if (doing != EEG_DOING_SLEEPS)
		return doing == EEG_DOING_RUNS;
	row = row_of(call.number);
	if (!row || row->limit == UNKNOWN)
		return false;
	if (row->limit == RECEIVING || row->limit == SENDING)
		return !has_socket_limit(stop->pid, (uint32_t)*call.arguments,
					 row->limit == SENDING ? SO_SNDTIMEO :
								 SO_RCVTIMEO);
	return row->limit == KEPT ||
	       (row->limit == MILLISECONDS ?
			(int)call.arguments[row->argument] < 0 :
			!call.arguments[row->argument]) ||
	       date_sleep(stop);
}

void eeg_complete_interruption(struct eeg_interruption *stop)
{
	const struct row *row = row_of((long)stop->registers.orig_rax);
	struct eeg_task_facts facts;

	/* The stop is one switch. With more, this is another wait. */
	eeg_read_task_facts(stop->tid, &facts);
	if (facts.sleeps != stop->sleeps + 1 || !stop->asleep_since_ns)
		stop->asleep_since_ns = eeg_now_ns();
	if (!row || row->limit != TIMESPEC ||
	    eeg_read_memory(
		    stop->tid, *argument_in(&stop->registers, row->argument),
		    &stop->limit, sizeof(stop->limit)) < sizeof(stop->limit))
		stop->limit.tv_nsec = -1;
}

bool eeg_interrupted_call(const struct eeg_interruption *stop,
			  struct eeg_system_call *call)
{
	struct user_regs_struct registers = stop->registers;

	*call = (struct eeg_system_call){ .number = (long)registers.orig_rax,
					  .sp = registers.rsp,
					  .pc = registers.rip };
	for (int i = 0; i < (int)EEG_COUNT_OF(call->arguments); i++)
		call->arguments[i] = *argument_in(&registers, i);
	return call->number >= 0;
}

uint64_t eeg_block_address(const struct eeg_interruption *stop)
{
	return stop->registers.rsp - EEG_RED_ZONE -
	       sizeof(struct eeg_stub_block);
}

static bool put(const struct eeg_interruption *stop, uint64_t address,
		const void *bytes, size_t size)
{
	return process_vm_writev((pid_t)stop->tid,
				 &(struct iovec){ (void *)bytes, size }, 1,
				 &(struct iovec){ (void *)address, size }, 1,
				 0) == (ssize_t)size;
}

static long result_of(const struct eeg_interruption *stop)
{
	const struct row *row = row_of((long)stop->registers.orig_rax);

	/* With that, it fails only if the program has a signal to handle. */
	return row && (long)stop->registers.rax == -EINTR ?
		       -ERESTARTNOHAND :
		       (long)stop->registers.rax;
}

void eeg_save_registers(const struct eeg_interruption *stop,
			struct eeg_stub_block *block)
{
	const struct user_regs_struct *r = &stop->registers;
	long error = (long)r->orig_rax < 0 ? 0 : -result_of(stop);

	block->registers = (__typeof__(block->registers)){
		r->r15, r->r14, r->r13, r->r12,	   r->rbp, r->rbx,
		r->r11, r->r10, r->r9,	r->r8,	   r->rax, r->rcx,
		r->rdx, r->rsi, r->rdi, r->eflags, r->rip
	};
	if ((error >= ERESTARTSYS && error <= ERESTARTNOHAND) ||
	    error == ERESTART_RESTARTBLOCK) {
		block->registers.rax = error == ERESTART_RESTARTBLOCK ?
					       SYS_restart_syscall :
					       r->orig_rax;
		block->registers.pc -= SYSCALL_BYTES;
	}
}

/* libc's wrappers have no more use for the register. */
static void shorten(const struct eeg_interruption *stop, const struct row *row,
		    struct user_regs_struct *registers)
{
	unsigned long long *limit = argument_in(registers, row->argument);
	int64_t spent_ns = (int64_t)(eeg_now_ns() - stop->asleep_since_ns);
	struct timespec left = stop->limit;

	if (row->limit == MILLISECONDS && (int)*limit > 0)
		*limit = (uint64_t)EEG_MAX((int)*limit - spent_ns / MS, 0);
	if (left.tv_nsec < 0)
		return;
	left.tv_sec -= spent_ns / SECOND + (left.tv_nsec < spent_ns % SECOND);
	left.tv_nsec = (left.tv_nsec - spent_ns % SECOND + SECOND) % SECOND;
	if (put(stop, eeg_block_address(stop),
		left.tv_sec < 0 ? &(struct timespec){ 0 } : &left,
		sizeof(left)))
		*limit = eeg_block_address(stop);
}

/* Other receives may return less whenever they like. */
static bool wants_all(const struct eeg_interruption *stop,
		      const struct row *row, struct user_regs_struct *registers)
{
	char name[16];
	int type = 0;

	if (row->limit == SENDING)
		return true;
	if (row->argument)
		return (*argument_in(registers, row->argument) &
			(MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL &&
		       eeg_socket_option(stop->pid, (uint32_t)registers->rdi,
					 SO_TYPE, &type, sizeof(type)) &&
		       type == SOCK_STREAM;
	eeg_name_descriptor(stop->pid, (uint32_t)registers->rdi, name,
			    sizeof(name));
	return !strcmp(name, "/dev/zero") || !strcmp(name, "/dev/urandom");
}

/* Copies what is left of a vector to below `*sp`. False if nothing is. */
static bool copy_rest(const struct eeg_interruption *stop,
		      unsigned long long *sp, uint64_t *vector, uint64_t *count)
{
	static struct iovec parts[IOV_MAX];
	size_t done = stop->registers.rax, first = 0;

	if (*count > IOV_MAX ||
	    eeg_read_memory(stop->tid, *vector, parts,
			    *count * sizeof(*parts)) < *count * sizeof(*parts))
		return false;
	while (first < *count && done >= parts[first].iov_len)
		done -= parts[first++].iov_len;
	if (first == *count)
		return false;
	parts[first] = (struct iovec){ (char *)parts[first].iov_base + done,
				       parts[first].iov_len - done };
	*count -= first;
	*vector = *sp -= *count * sizeof(*parts);
	return put(stop, *vector, parts + first, *count * sizeof(*parts));
}

static bool ask_for_rest(const struct eeg_interruption *stop,
			 enum transfer transfer,
			 struct user_regs_struct *registers)
{
	uint64_t vector = registers->rsi, count = registers->rdx;
	struct msghdr message;

	if (transfer == BYTES) {
		registers->rsi += registers->rax;
		registers->rdx -= registers->rax;
		return count > registers->rax;
	}
	if (transfer == MESSAGE) {
		if (eeg_read_memory(stop->tid, vector, &message,
				    sizeof(message)) < sizeof(message))
			return false;
		vector = (uint64_t)message.msg_iov;
		count = message.msg_iovlen;
	}
	if (!copy_rest(stop, &registers->rsp, &vector, &count))
		return false;
	if (transfer == VECTOR) {
		registers->rsi = vector;
		registers->rdx = count;
		return true;
	}
	registers->rsi = registers->rsp -= sizeof(message);
	return put(stop, registers->rsi,
		   &(struct msghdr){ .msg_iov = (struct iovec *)vector,
				     .msg_iovlen = count },
		   sizeof(message));
}

static bool finish_transfer(const struct eeg_interruption *stop,
			    const struct row *row,
			    struct user_regs_struct *registers)
{
	struct eeg_stub_block block = { 0 };

	eeg_save_registers(stop, &block);
	registers->rsp = registers->rbx = eeg_block_address(stop);
	if (!stop->stub || !wants_all(stop, row, registers) ||
	    !ask_for_rest(stop, row->transfer, registers))
		return false;
	registers->rip = stop->stub + (uint64_t)(eeg_stub_finishing - eeg_stub);
	registers->rax = (unsigned long long)-ERESTARTNOHAND;
	return put(stop, registers->rbx, &block, sizeof(block));
}

struct user_regs_struct eeg_resumption(const struct eeg_interruption *stop)
{
	struct user_regs_struct registers = stop->registers;
	const struct row *row = row_of((long)registers.orig_rax);

	if (row && row->transfer && (long)registers.rax > 0)
		return finish_transfer(stop, row, &registers) ? registers :
								stop->registers;
	if (row && (long)registers.rax == -EINTR && stop->is_in_libc)
		shorten(stop, row, &registers);
	registers.rax = (unsigned long long)result_of(stop);
	return registers;
}
#endif
