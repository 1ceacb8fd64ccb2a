/* SPDX-License-Identifier: Apache-2.0 */
/* Waits for io_uring by an inline system call, as a static liburing does. That
 * is the one wait that a CPU timer can interrupt. */
#include <linux/io_uring.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "tests/programs/helpers.h"

static long wait_briefly(long ring)
{
	struct __kernel_timespec brief = { 0, 1000 };
	struct io_uring_getevents_arg limit = { .ts = (uintptr_t)&brief };
	register long flags __asm__("r10") =
		IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG;
	register void *argument __asm__("r8") = &limit;
	register long size __asm__("r9") = sizeof(limit);
	long result = SYS_io_uring_enter;

	__asm__ volatile("syscall"
			 : "+a"(result)
			 : "D"(ring), "S"(0), "d"(1), "r"(flags), "r"(argument),
			   "r"(size)
			 : "rcx", "r11", "memory");
	return result;
}

int main(void)
{
	long ring =
		syscall(SYS_io_uring_setup, 4, &(struct io_uring_params){ 0 });

	compute_for(40);
	CHECK(!prctl(PR_SET_TIMERSLACK, 1));
	for (int i = 0; ring >= 0 && i < 100000; i++)
		CHECK(wait_briefly(ring) == -ETIME);
	work();
}
