/* SPDX-License-Identifier: Apache-2.0 */
// lib:
/*
 * Allocates, loads a library, forks, computes and takes signals without pause,
 * and checks each result, until SIGTERM. With "threads", each has a thread.
 */
#include "tests/programs/helpers.h"

#ifdef LIB
static __thread int calls;

int plugged(int fd);
int plugged(int fd)
{
	return write(fd, "", 0) ? 0 : ++calls;
}
#else
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/time.h>

static volatile sig_atomic_t is_over;
static long sent, received;
static int null;

static void on_signal(int number)
{
	if (number == SIGRTMIN)
		__atomic_fetch_add(&received, 1, __ATOMIC_RELAXED);
	if (number == SIGTERM)
		is_over = true;
}

static void allocate(void)
{
	unsigned char *blocks[64];

	for (int i = 0; i < 64; i++) {
		CHECK((blocks[i] = malloc(16 + i * i * 40)));
		memset(blocks[i], i, 16 + i * i * 40);
	}
	for (int i = 0; i < 64; i++) {
		CHECK(blocks[i][15 + i * i * 40] == i);
		free(blocks[i]);
	}
}

static void load(void)
{
	void *plugin = open_plugin();
	int (*plugged)(int) = dlsym(plugin, "plugged");

	CHECK(plugged && plugged(null) == 1 && !dlclose(plugin) && !dlerror());
}

static void spawn(void)
{
	pid_t child = fork();

	if (!child) {
		allocate();
		_exit(write(null, "x", 1) == 1 ? 7 : 1);
	}
	CHECK(WEXITSTATUS(wait_status(child)) == 7);
}

/* Registers of every kind, and errno, must come through. */
static void compute(void)
{
	static volatile int steps = 20000;
	long double wide = 0;
	double sum = 0;

	errno = EDOM;
	for (int i = 0, count = steps; i < count; i++) {
		sum += 0.5;
		wide += 0.25L;
	}
	CHECK(sum == steps * 0.5 && wide == steps * 0.25L &&
	      *(volatile int *)&errno == EDOM);
}

static void take_signal(void)
{
	sigset_t mask;

	if (sent - __atomic_load_n(&received, __ATOMIC_RELAXED) < 8)
		sent += !sigqueue(getpid(), SIGRTMIN, (union sigval){ 0 });
	CHECK(!pthread_sigmask(SIG_BLOCK, NULL, &mask) && sigisemptyset(&mask));
}

static void *repeat(void *job)
{
	while (!is_over)
		((void (*)(void))job)();
	return NULL;
}

int main(int argc, char **argv)
{
	static void (*const jobs[])(void) = { allocate, load, spawn, compute,
					      take_signal };
	const struct sigaction action = { .sa_handler = on_signal,
					  .sa_flags = SA_RESTART };
	const int count = sizeof(jobs) / sizeof(*jobs);
	bool has_threads = argc > 1 && !strcmp(argv[1], "threads");
	pthread_t threads[count];
	stack_t stack;

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	CHECK((null = open("/dev/null", O_WRONLY)) == 3);
	CHECK(!sigaction(SIGRTMIN, &action, NULL) &&
	      !sigaction(SIGALRM, &action, NULL) &&
	      !sigaction(SIGTERM, &action, NULL));
	CHECK(!setitimer(ITIMER_REAL,
			 &(struct itimerval){ { 0, 1000 }, { 0, 1000 } },
			 NULL));
	for (int i = 1; has_threads && i < count; i++)
		CHECK(!pthread_create(&threads[i], NULL, repeat,
				      (void *)jobs[i]));
	CHECK(write(1, "ready\n", 6) == 6);
	for (int i = 0; !is_over; i = has_threads ? 0 : (i + 1) % count)
		jobs[i]();
	for (int i = 1; has_threads && i < count; i++)
		CHECK(!pthread_join(threads[i], NULL));
	CHECK(received == sent);
	CHECK(!sigaltstack(NULL, &stack) && (stack.ss_flags & SS_DISABLE));
	/* No descriptor was left behind. */
	CHECK(dup(null) == 4);
	puts("unharmed");
	return 0;
}
#endif
