/* SPDX-License-Identifier: Apache-2.0 */
/* Profiles itself with SIGPROF, and then uses up a low limit on pending
 * signals. */
#include <sys/resource.h>
#include <sys/time.h>

#include "tests/programs/helpers.h"

static volatile sig_atomic_t ticks, strangers;

static void on_tick(int number, siginfo_t *info, void *context)
{
	(void)context;
	ticks++;
	strangers += number != SIGPROF || info->si_code != SI_KERNEL;
}

static int count_timers(void)
{
	FILE *list = fopen("/proc/self/timers", "r");
	char line[256];
	int count = 0;

	while (list && fgets(line, sizeof(line), list))
		count += !strncmp(line, "ID:", 3);
	CHECK(!list || !fclose(list));
	return count;
}

int main(void)
{
	struct sigaction action = { .sa_sigaction = on_tick,
				    .sa_flags = SA_SIGINFO | SA_RESTART };

	for (int number = SIGRTMIN; number < SIGRTMAX - 2; number++)
		CHECK(!sigaction(number, &action, NULL));
	CHECK(!sigaction(SIGPROF, &action, NULL));
	CHECK(!setitimer(ITIMER_PROF,
			 &(struct itimerval){ { 0, 1000 }, { 0, 1000 } },
			 NULL));
	while (ticks < 15)
		compute_for(5);
	CHECK(!setitimer(ITIMER_PROF, &(struct itimerval){ 0 }, NULL));
	CHECK(!setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){ 8, 8 }));
	printf("%d strangers, %d timers\n", strangers, count_timers());
	work();
}
