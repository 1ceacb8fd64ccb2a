/* SPDX-License-Identifier: Apache-2.0 */
/* The registers of the code that a signal interrupted. */
#include <linux/futex.h>
#include <linux/io_uring.h>
#include <signal.h>
#include <string.h>

#include "preload/signals.h"
#include "preload/sys.h"
#include "preload/text.h"

#define SYSCALL_BYTES 2

struct eeg_registers eeg_arch_registers(const void *context)
{
	const greg_t *all = ((const ucontext_t *)context)->uc_mcontext.gregs;

	return (struct eeg_registers){ (uintptr_t)all[REG_RIP],
				       (uintptr_t)all[REG_RSP],
				       (uintptr_t)all[REG_RBP] };
}

/* Those that are delivered once this handler returns. */
static uint64_t signals_due(const ucontext_t *interrupted)
{
	uint64_t pending = 0;

	eeg_sys_optional(SYS_rt_sigpending, &pending, sizeof(pending));
	return pending & ~*(const uint64_t *)&interrupted->uc_sigmask;
}

static bool any_interrupts(uint64_t signals)
{
	struct eeg_action action = { 0 };

	for (; signals; signals &= signals - 1)
		if (!eeg_set_action(__builtin_ctzll(signals) + 1, NULL,
				    &action) &&
		    action.handler != SIG_DFL && action.handler != SIG_IGN &&
		    !(action.flags & SA_RESTART))
			return true;
	return false;
}

/* Others, such as fork and a futex that inherits priority, restart whatever the
 * handler's flags are. */
static bool obeys_restart_flag(const greg_t *all)
{
	static const uint16_t calls[] = {
		SYS_accept,  SYS_accept4,	  SYS_connect,
		SYS_fcntl,   SYS_flock,		  SYS_getrandom,
		SYS_ioctl,   SYS_mq_timedreceive, SYS_mq_timedsend,
		SYS_open,    SYS_openat,	  SYS_pread64,
		SYS_preadv,  SYS_preadv2,	  SYS_pwrite64,
		SYS_pwritev, SYS_pwritev2,	  SYS_read,
		SYS_readv,   SYS_recvfrom,	  SYS_recvmmsg,
		SYS_recvmsg, SYS_sendfile,	  SYS_sendmmsg,
		SYS_sendmsg, SYS_sendto,	  SYS_splice,
		SYS_tee,     SYS_vmsplice,	  SYS_wait4,
		SYS_waitid,  SYS_write,		  SYS_writev,
	};
	int command = (int)all[REG_RSI] & FUTEX_CMD_MASK;

	for (size_t i = 0; i < EEG_COUNT_OF(calls); i++)
		if (all[REG_RAX] == calls[i])
			return true;
	return all[REG_RAX] == SYS_futex &&
	       (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET);
}

/* A restart puts the call's number back in rax, and rip before `syscall`, which
 * has left its return address in rcx and the flags in r11. */
bool eeg_arch_undo_restart(void *context)
{
	ucontext_t *interrupted = context;
	greg_t *all = interrupted->uc_mcontext.gregs;

	if (all[REG_RCX] != all[REG_RIP] + SYSCALL_BYTES ||
	    all[REG_R11] != all[REG_EFL] || !obeys_restart_flag(all) ||
	    !any_interrupts(signals_due(interrupted)))
		return false;
	all[REG_RIP] += SYSCALL_BYTES;
	all[REG_RAX] = -EINTR;
	return true;
}

/* `syscall` leaves its return address in rcx, but its number is lost. */
bool eeg_arch_resume_ring_wait(void *context)
{
	ucontext_t *interrupted = context;
	greg_t *all = interrupted->uc_mcontext.gregs;
	char path[32], target[32];

	if (all[REG_RAX] != -EINTR || all[REG_RCX] != all[REG_RIP] ||
	    !(all[REG_R10] & IORING_ENTER_GETEVENTS))
		return false;
	eeg_text_numbered(path, sizeof(path), "/proc/self/fd/",
			  (unsigned)all[REG_RDI], "");
	if (!eeg_read_link(path, target, sizeof(target)) ||
	    strcmp(target, "anon_inode:[io_uring]") != 0)
		return false;
	/* A signal of the program's own would have failed it too. */
	if (signals_due(interrupted))
		return true;
	all[REG_RIP] -= SYSCALL_BYTES;
	all[REG_RAX] = SYS_io_uring_enter;
	return true;
}
