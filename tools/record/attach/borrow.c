/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/record/attach/borrow.h"

#ifdef __x86_64__
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "preload/attach_request.h"
#include "tools/base/files.h"
#include "tools/record/attach/resume.h"

#define BIT(signal) (1ULL << ((signal)-1))
/* glibc's, by which a change of user reaches every thread; and the samples'. */
#define SETXID 33
#define PROBE_NS 5000000
#define PATIENCE_NS 2000000000
#define INTERRUPTED_WAIT (-512)

struct borrowing {
	struct eeg_loan *loan;
	struct eeg_interruption stop;
	int memory;
	uint64_t mask;
	int signal; /* that the thread must have when it is let go */
	bool is_lent;
	bool is_lost; /* it has ended, or runs on without us */
};

static long control(const struct borrowing *borrowing, int request,
		    uintptr_t address, uintptr_t data)
{
	return ptrace(request, borrowing->stop.tid, address, data);
}

/*
 * The code of its next stop; 0 if none comes in time, -1 if it has ended. The
 * stop is not consumed, or its signal would be lost were we to die.
 */
static int await_stop(const struct borrowing *borrowing, uint64_t until_ns)
{
	siginfo_t info = { 0 };
	sigset_t child;

	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	for (uint64_t ns;
	     !waitid(P_PID, borrowing->stop.tid, &info,
		     WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) &&
	     !info.si_pid;) {
		if ((ns = eeg_now_ns()) >= until_ns)
			return 0;
		sigtimedwait(&child, NULL,
			     &(struct timespec){ 0, (long)EEG_MIN(until_ns - ns,
								  PROBE_NS) });
	}
	if (info.si_pid && info.si_code == CLD_TRAPPED)
		return info.si_status;
	/* Its parent hears of its end only after we have. */
	waitpid((pid_t)borrowing->stop.tid, NULL, __WALL | WNOHANG);
	return -1;
}

/* An event's number is above it. */
static int signal_of(int status)
{
	return status >> 8 ? 0 : status;
}

static bool put(const struct borrowing *borrowing, uint64_t address,
		const void *bytes, size_t size)
{
	return eeg_write_at(borrowing->memory, bytes, size, address);
}

static struct eeg_stub_block read_block(const struct borrowing *borrowing)
{
	struct eeg_stub_block block = { 0 };

	eeg_read_memory(borrowing->stop.tid,
			eeg_block_address(&borrowing->stop), &block,
			sizeof(block));
	return block;
}

static uint64_t place_of(const struct borrowing *borrowing,
			 const uint8_t *label)
{
	return borrowing->stop.stub + (uint64_t)(label - eeg_stub);
}

static enum eeg_loan_result fail(struct eeg_loan *loan, const char *what,
				 int error)
{
	snprintf(loan->error, sizeof(loan->error), "%s: %s", what,
		 strerror(error));
	return EEG_LOAN_FAILED;
}

static bool is_safe(struct borrowing *borrowing)
{
	const struct user_regs_struct *r = &borrowing->stop.registers;
	const uint64_t registers[] = { r->rax, r->rbx, r->rcx, r->rdx, r->rsi,
				       r->rdi, r->rbp, r->rsp, r->rip, r->r8,
				       r->r9,  r->r10, r->r11, r->r12, r->r13,
				       r->r14, r->r15 };
	const struct eeg_target *target = borrowing->loan->target;
	struct eeg_system_call call;
	struct eeg_unwound stack;

	eeg_unwind_stopped(&stack, &target->process->code, borrowing->stop.tid,
			   registers);
	return eeg_is_safe_point(target, &stack,
				 eeg_interrupted_call(&borrowing->stop, &call) ?
					 &call :
					 NULL) &&
	       eeg_loader_admits(target, borrowing->stop.tid);
}

/* From when its registers are set, the thread needs us no more. */
static bool lend(struct borrowing *borrowing)
{
	struct eeg_stub_block block = { borrowing->loan->target->imports,
					borrowing->loan->request_offset,
					.name = EEG_LIBRARY };
	struct user_regs_struct registers = borrowing->stop.registers;
	uint64_t mask = ~(BIT(SIGURG) | BIT(SIGBUS) | BIT(SETXID));

	if (control(borrowing, PTRACE_GETSIGMASK, sizeof(mask),
		    (uintptr_t)&borrowing->mask))
		return false;
	block.mask = borrowing->mask;
	eeg_save_registers(&borrowing->stop, &block);
	registers.rsp = registers.rbx = eeg_block_address(&borrowing->stop);
	registers.rip = borrowing->stop.stub;
	registers.orig_rax = UINT64_MAX;
	/* The stub's one call on the thread's own stack must not fault. */
	borrowing->is_lent =
		put(borrowing, registers.rbx - sizeof(mask), &mask,
		    sizeof(mask)) &&
		put(borrowing, registers.rbx, &block, sizeof(block)) &&
		!control(borrowing, PTRACE_SETREGS, 0, (uintptr_t)&registers);
	if (borrowing->is_lent)
		control(borrowing, PTRACE_SETSIGMASK, sizeof(mask),
			(uintptr_t)&mask);
	return borrowing->is_lent;
}

static void fill(struct borrowing *borrowing, struct eeg_stub_block *block)
{
	char *path = eeg_format("/proc/%u/fd/%d", borrowing->stop.tid,
				(int)block->fd);
	int fd = open(path, O_RDWR | O_CLOEXEC);

	free(path);
	if (fd < 0 || !borrowing->loan->fill(borrowing->loan, fd)) {
		fail(borrowing->loan, "its memory file cannot be written",
		     errno);
		return;
	}
	block->stage = EEG_STUB_FILLED;
	snprintf(block->path, sizeof(block->path), EEG_ATTACH_PATH "%d",
		 (int)block->fd);
	put(borrowing, eeg_block_address(&borrowing->stop), block,
	    sizeof(*block));
}

/* A wait for a lock that no wake-up has reached can be left, as by a time-out.
 */
static void leave_probe(const struct borrowing *borrowing,
			struct user_regs_struct *registers)
{
	if (read_block(borrowing).stage != EEG_STUB_PROBING ||
	    registers->orig_rax != SYS_futex ||
	    (long)registers->rax != INTERRUPTED_WAIT)
		return;
	registers->rip = place_of(borrowing, eeg_stub_give_up);
	registers->rbx = eeg_block_address(&borrowing->stop);
	registers->orig_rax = UINT64_MAX;
	control(borrowing, PTRACE_SETREGS, 0, (uintptr_t)registers);
}

/* The return from a handler would spoil the restart of a sleep. */
static int signal_to_pass(struct borrowing *borrowing, int signal)
{
	siginfo_t info = { 0 };

	control(borrowing, PTRACE_GETSIGINFO, 0, (uintptr_t)&info);
	if (signal == SIGURG)
		borrowing->signal = signal;
	return signal == SIGURG ||
			       (signal == SETXID && info.si_code == SI_TIMER) ?
		       0 :
		       signal;
}

/* Until the stub's last stop. */
static void attend(struct borrowing *borrowing)
{
	uint64_t until_ns = eeg_now_ns() + PATIENCE_NS;
	struct user_regs_struct registers;
	struct eeg_stub_block block;
	int status, signal = 0;

	for (;;) {
		control(borrowing, PTRACE_CONT, 0, (uintptr_t)signal);
		while (!(status = await_stop(borrowing,
					     eeg_now_ns() + PROBE_NS)))
			if (read_block(borrowing).stage == EEG_STUB_PROBING ||
			    eeg_now_ns() > until_ns)
				control(borrowing, PTRACE_INTERRUPT, 0, 0);
		borrowing->is_lost =
			status < 0 || control(borrowing, PTRACE_GETREGS, 0,
					      (uintptr_t)&registers);
		if (borrowing->is_lost)
			return;
		signal = signal_of(status);
		if (signal == SIGURG &&
		    registers.rip == place_of(borrowing, eeg_stub_stopped)) {
			if (registers.rsp + sizeof(uint64_t) == registers.rbx)
				return;
			block = read_block(borrowing);
			fill(borrowing, &block);
			signal = 0;
		} else if (signal) {
			signal = signal_to_pass(borrowing, signal);
		} else if (eeg_now_ns() > until_ns &&
			   read_block(borrowing).stage == EEG_STUB_FILLED) {
			borrowing->is_lost = true;
			return;
		} else {
			leave_probe(borrowing, &registers);
		}
	}
}

static enum eeg_loan_result conclude(const struct borrowing *borrowing)
{
	struct eeg_stub_block block = read_block(borrowing);
	struct eeg_loan *loan = borrowing->loan;

	if (borrowing->is_lost)
		return fail(
			loan,
			"its thread did not come back from loading the library",
			ETIMEDOUT);
	if (block.stack < 0 || block.fd < 0)
		return fail(loan,
			    block.stack < 0 ? "it cannot map memory" :
					      "it cannot make a memory file",
			    (int)-EEG_MIN(block.stack, block.fd));
	if (block.error)
		eeg_read_memory(borrowing->stop.tid, block.error, loan->error,
				sizeof(loan->error) - 1);
	loan->result = block.result;
	return block.result ? EEG_LOAN_MADE :
	       *loan->error ? EEG_LOAN_FAILED :
			      EEG_LOAN_UNFIT;
}

static enum eeg_loan_result use(struct borrowing *borrowing, int status)
{
	struct eeg_loan *loan = borrowing->loan;
	struct eeg_interruption *stop = &borrowing->stop;
	uint8_t found;

	eeg_complete_interruption(stop);
	stop->is_in_libc = eeg_is_libc(
		eeg_code_at(&loan->target->process->code, stop->registers.rip));
	loan->sp = stop->registers.rsp;
	/* Since it was examined, it may have called exec, or ended and left its
	 * number to another. */
	if (syscall(SYS_tgkill, stop->pid, stop->tid, 0) && errno == ESRCH)
		return EEG_LOAN_UNFIT;
	if (!eeg_read_at(borrowing->memory, &found, 1, loan->target->stub))
		return EEG_LOAN_UNFIT;
	if (!put(borrowing, loan->target->stub, eeg_stub,
		 (size_t)(eeg_stub_end - eeg_stub)))
		return fail(loan, "its code cannot be written to", errno);
	stop->stub = loan->target->stub;
	if (status != (PTRACE_EVENT_STOP << 8 | SIGTRAP) || !is_safe(borrowing))
		return EEG_LOAN_UNFIT;
	loan->verdict = eeg_judge_filters(stop->tid);
	if (loan->verdict >= EEG_FILTERS_FORBID)
		return EEG_LOAN_FILTERED;
	if (!lend(borrowing))
		return EEG_LOAN_UNFIT;
	attend(borrowing);
	return conclude(borrowing);
}

static void let_go(const struct borrowing *borrowing)
{
	struct user_regs_struct registers;

	if (!borrowing->is_lost) {
		registers = eeg_resumption(&borrowing->stop);
		if (borrowing->is_lent)
			control(borrowing, PTRACE_SETSIGMASK,
				sizeof(borrowing->mask),
				(uintptr_t)&borrowing->mask);
		control(borrowing, PTRACE_SETREGS, 0, (uintptr_t)&registers);
	}
	control(borrowing, PTRACE_DETACH, 0, (uintptr_t)borrowing->signal);
}

static enum eeg_loan_result stop_and_use(struct borrowing *borrowing)
{
	enum eeg_loan_result result;
	int status;

	if (!eeg_prepare_interruption(&borrowing->stop))
		return EEG_LOAN_UNFIT;
	if (control(borrowing, PTRACE_SEIZE, 0, 0))
		return errno == EPERM ? EEG_LOAN_REFUSED : EEG_LOAN_UNFIT;
	control(borrowing, PTRACE_INTERRUPT, 0, 0);
	/* Only a stopped thread can be let go, however long its disk takes. */
	status = await_stop(borrowing, UINT64_MAX);
	if (status < 0 || control(borrowing, PTRACE_GETREGS, 0,
				  (uintptr_t)&borrowing->stop.registers))
		return EEG_LOAN_UNFIT;
	borrowing->signal = signal_of(status);
	result = use(borrowing, status);
	let_go(borrowing);
	return result;
}

enum eeg_loan_result eeg_borrow(struct eeg_loan *loan, uint32_t tid)
{
	struct borrowing borrowing = { loan,
				       { .pid = loan->target->process->pid,
					 .tid = tid },
				       .memory = loan->target->memory };
	enum eeg_loan_result result;
	sigset_t held, before;

	/* Were we to stop, so would the thread. */
	sigemptyset(&held);
	sigaddset(&held, SIGTSTP);
	sigaddset(&held, SIGQUIT);
	sigaddset(&held, SIGCHLD);
	sigprocmask(SIG_BLOCK, &held, &before);
	*loan->error = '\0';
	result = stop_and_use(&borrowing);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return result;
}
#endif
