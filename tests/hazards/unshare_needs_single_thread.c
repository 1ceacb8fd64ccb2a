/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Checks that it is single-threaded and enters a user namespace, as sandboxes
 * do. An interposer's background thread makes the kernel refuse with EINVAL.
 */
#include <sched.h>
#include <sys/single_threaded.h>
#include <sys/stat.h>

#include "tests/programs/helpers.h"

int main(void)
{
	struct stat tasks;

	work();
	CHECK(unshare(CLONE_THREAD) ==
	      0); /* does nothing, but only a lone thread may ask */
	CHECK(__libc_single_threaded);
	CHECK(stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink == 3);
	printf("user namespace: %s\n",
	       unshare(CLONE_NEWUSER) == 0 ? "entered" : strerror(errno));
	work();
	return 0;
}
