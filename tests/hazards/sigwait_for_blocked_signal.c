/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Blocks SIGTERM, sends it to itself and collects it later with sigwait. An
 * interposer's thread that leaves it unblocked, or a hook that resets the
 * mask, lets it kill the process.
 */
#include "tests/programs/helpers.h"

int main(void)
{
	sigset_t term, pending;
	int number;

	work();
	sigemptyset(&term);
	sigaddset(&term, SIGTERM);
	CHECK(pthread_sigmask(SIG_BLOCK, &term, NULL) == 0);
	CHECK(kill(getpid(), SIGTERM) == 0);
	work();
	usleep(20000);
	CHECK(sigpending(&pending) == 0 && sigismember(&pending, SIGTERM));
	CHECK(sigwait(&term, &number) == 0 && number == SIGTERM);
	puts("SIGTERM waited for sigwait");
	return 0;
}
