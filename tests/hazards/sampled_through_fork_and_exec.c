/* SPDX-License-Identifier: Apache-2.0 */
/* Computes right up to a fork and an exec, where a pending signal would kill,
 * while its threads take glibc's own signal for setuid(). */

#include "tests/programs/helpers.h"

static bool is_done;

static void *compute(void *unused)
{
	while (!__atomic_load_n(&is_done, __ATOMIC_RELAXED))
		compute_for(1);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	(void)argc;
	CHECK(!pthread_create(&thread, NULL, compute, NULL));
	for (int i = 0; i < 20; i++) {
		pid_t child = fork();

		if (!child) {
			compute_for(3 + i % 4);
			execl("/bin/true", argv[0], NULL);
			_exit(0);
		}
		CHECK(!setgid(getgid()) && !wait_status(child));
	}
	__atomic_store_n(&is_done, true, __ATOMIC_RELAXED);
	CHECK(!pthread_join(thread, NULL));
	work();
}
