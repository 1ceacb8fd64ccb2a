/* SPDX-License-Identifier: Apache-2.0 */
/* A signal without SA_RESTART ends a blocked read, even if a sample falls due
 * in the same call. One with SA_RESTART never does. */
#include <fcntl.h>
#include <sched.h>

#include "tests/programs/helpers.h"

static int ends[2];
static volatile int *round_begun;

/* So a read that is restarted returns. */
static void on_signal(int number)
{
	CHECK(write(ends[1], &number, 1) == 1);
}

static void read_until_signalled(void)
{
	const time_t end = time(NULL) + 2;
	char byte;

	compute_for(40);
	for (int round = 1; round < 20000 && time(NULL) < end; round++) {
		*round_begun = round;
		if (round % 2)
			CHECK(read(ends[0], &byte, 1) < 0 && errno == EINTR);
		CHECK(read(ends[0], &byte, 1) == 1);
	}
	*round_begun = -1;
}

static bool is_asleep(int stat)
{
	char text[128] = "";

	CHECK(pread(stat, text, sizeof(text) - 1, 0) > 0);
	CHECK(!strstr(text, ") Z ") || *round_begun < 0);
	return strstr(text, ") S ");
}

static void signal_each_round(pid_t child)
{
	char path[64];
	int stat;

	snprintf(path, sizeof(path), "/proc/%d/stat", child);
	CHECK((stat = open(path, O_RDONLY)) >= 0);
	for (int last = 0, round; (round = *round_begun) >= 0; sched_yield())
		if (is_asleep(stat) && round > last)
			CHECK(!kill(child,
				    (last = round) % 2 ? SIGALRM : SIGUSR1));
}

int main(void)
{
	struct sigaction action = { .sa_handler = on_signal };
	pid_t child;

	round_begun = mmap(NULL, sizeof(*round_begun), PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	CHECK(round_begun != MAP_FAILED && !pipe(ends));
	CHECK(!sigaction(SIGALRM, &action, NULL));
	action.sa_flags = SA_RESTART;
	CHECK(!sigaction(SIGUSR1, &action, NULL));
	if (!(child = fork())) {
		read_until_signalled();
		_exit(0);
	}
	signal_each_round(child);
	CHECK(!wait_status(child));
	work();
}
