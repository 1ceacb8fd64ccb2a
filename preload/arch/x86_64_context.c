/* SPDX-License-Identifier: Apache-2.0 */
/* The registers of the code that a signal interrupted. */
#include <linux/io_uring.h>
#include <signal.h>
#include <string.h>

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

/* `syscall` leaves its return address in rcx, but its number is lost. */
bool eeg_arch_resume_ring_wait(void *context)
{
	ucontext_t *interrupted = context;
	greg_t *all = interrupted->uc_mcontext.gregs;
	char path[32], target[32];
	uint64_t pending = 0;

	if (all[REG_RAX] != -EINTR || all[REG_RCX] != all[REG_RIP] ||
	    !(all[REG_R10] & IORING_ENTER_GETEVENTS))
		return false;
	eeg_text_numbered(path, sizeof(path), "/proc/self/fd/",
			  (unsigned)all[REG_RDI], "");
	if (!eeg_read_link(path, target, sizeof(target)) ||
	    strcmp(target, "anon_inode:[io_uring]") != 0)
		return false;
	/* A signal of the program's own would have failed it too. */
	eeg_sys_optional(SYS_rt_sigpending, &pending, sizeof(pending));
	if (pending & ~*(const uint64_t *)&interrupted->uc_sigmask)
		return true;
	all[REG_RIP] -= SYSCALL_BYTES;
	all[REG_RAX] = SYS_io_uring_enter;
	return true;
}
