/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A handler on a small alternate stack, which lies above the interrupted
 * frames, locks and sends. An interposer overflows that stack, or takes the
 * hook that it interrupted for abandoned.
 */
// build: -Wl,-z,now
#include <sys/time.h>

#include "tests/programs/helpers.h"

static const struct itimerval soon = { .it_value = { 0, 50 } };
static volatile sig_atomic_t ticks;
static int pair[2];

static void tick(int number)
{
	(void)number;
	round_trip(pair);
	if (++ticks < 2000)
		setitimer(ITIMER_REAL, &soon, NULL);
}

int main(void)
{
	struct sigaction action = { .sa_handler = tick,
				    .sa_flags = SA_ONSTACK };
	pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	size_t size = (size_t)sysconf(_SC_MINSIGSTKSZ) + 2048;
	char room[size + 64];
	stack_t alternate = { .ss_sp = room + 64, .ss_size = size };

	memset(room, 7, 64);
	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, pair) &&
	      !sigaltstack(&alternate, NULL));
	CHECK(!sigaction(SIGALRM, &action, NULL) &&
	      !setitimer(ITIMER_REAL, &soon, NULL));
	while (ticks < 2000)
		CHECK(!pthread_mutex_lock(&lock) &&
		      !pthread_mutex_unlock(&lock));
	for (int i = 0; i < 64; i++)
		CHECK(room[i] == 7);
	work();
	puts("2000 handlers ran");
	return 0;
}
