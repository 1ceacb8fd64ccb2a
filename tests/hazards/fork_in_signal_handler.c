/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A timer's handler forks, and the child returns into whatever hook was
 * interrupted. An interposer's child then finishes its parent's record.
 */
#include <sys/time.h>

#include "tests/programs/helpers.h"

static volatile sig_atomic_t forks, is_child;

static void split(int number)
{
	pid_t child = _Fork();

	(void)number;
	is_child = !child;
	forks++;
}

int main(void)
{
	const struct itimerval soon = { .it_value = { 0, 150 } };
	pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	int status;

	signal(SIGALRM, split);
	for (int i = 1; i <= 100; i++) {
		CHECK(!setitimer(ITIMER_REAL, &soon, NULL));
		while (forks < i)
			CHECK(!pthread_mutex_lock(&lock) &&
			      !pthread_mutex_unlock(&lock));
		if (is_child)
			_exit(pthread_mutex_lock(&lock));
		CHECK(wait(&status) > 0 && status == 0);
	}
	work();
	puts("100 children returned from the handler");
	return 0;
}
