/* SPDX-License-Identifier: Apache-2.0 */
/*
 * bystander SCENE: says "ready", waits for a line, makes many calls and says
 * "done". The scene is how it has set up its signals meanwhile, while a test
 * does things to its trace file.
 */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "tests/programs/helpers.h"

static int pair[2];
static sigset_t all;

/* stdio, which no hook sees, so that the next call is the first to notice. */
static void pause_for_test(void)
{
	puts("ready");
	fflush(stdout);
	CHECK(getchar() == '\n');
}

static void *carry_on(void *unused)
{
	chatter(pair, 100);
	pause_for_test();
	chatter(pair, 20000);
	return unused;
}

static void *spin(void *stop)
{
	pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

	for (unsigned i = 0; !__atomic_load_n((bool *)stop, __ATOMIC_RELAXED);
	     i++) {
		pthread_mutex_lock(&lock);
		pthread_mutex_unlock(&lock);
		if (i % 4096 == 0)
			usleep(100);
	}
	return NULL;
}

static void among_threads(void)
{
	pthread_t threads[8];
	bool stop = false;

	for (int i = 0; i < 8; i++)
		CHECK(!pthread_create(&threads[i], NULL, spin, &stop));
	carry_on(NULL);
	__atomic_store_n(&stop, true, __ATOMIC_RELAXED);
	for (int i = 0; i < 8; i++)
		CHECK(!pthread_join(threads[i], NULL));
}

static void on_signal(int number)
{
	CHECK(number != SIGBUS);
	carry_on(NULL);
}

static void in_handler(bool of_wait)
{
	struct sigaction action = { .sa_handler = on_signal };

	if (!of_wait)
		action.sa_mask = all;
	CHECK(!sigaction(SIGUSR1, &action, NULL));
	if (of_wait)
		CHECK(!sigprocmask(SIG_BLOCK, &all, NULL));
	CHECK(!raise(SIGUSR1) && !sigdelset(&all, SIGUSR1));
	if (of_wait)
		CHECK(sigsuspend(&all) < 0);
}

static void on_timer(union sigval done)
{
	carry_on(NULL);
	__atomic_store_n((bool *)done.sival_ptr, true, __ATOMIC_RELEASE);
}

/* libc starts it with every signal blocked. */
static void in_libcs_thread(void)
{
	static bool done;
	struct sigevent event = { .sigev_notify = SIGEV_THREAD,
				  .sigev_notify_function = on_timer,
				  .sigev_value.sival_ptr = &done };
	timer_t timer;

	CHECK(!timer_create(CLOCK_MONOTONIC, &event, &timer));
	CHECK(!timer_settime(
		timer, 0, &(struct itimerspec){ .it_value.tv_nsec = 1 }, NULL));
	while (!__atomic_load_n(&done, __ATOMIC_ACQUIRE))
		sched_yield();
}

static void forbid_opening(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		     &(struct sock_fprog){ 4, code }));
}

int main(int argc, char **argv)
{
	const char *scene = argc > 1 ? argv[1] : "";
	sigset_t bus;

	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
	CHECK(!sigfillset(&all) && !sigemptyset(&bus) &&
	      !sigaddset(&bus, SIGBUS));
	chatter(pair, 1);
	if (!strcmp(scene, "all_blocked") || !strcmp(scene, "threads"))
		CHECK(!sigprocmask(SIG_BLOCK, &all, NULL));
	if (!strcmp(scene, "blocked"))
		CHECK(!pthread_sigmask(SIG_BLOCK, &bus, NULL));
	if (!strcmp(scene, "handled") || !strcmp(scene, "ignored"))
		signal(SIGBUS, *scene == 'h' ? on_signal : SIG_IGN);
	if (!strcmp(scene, "sandboxed"))
		forbid_opening();
	if (!strcmp(scene, "in_handler") || !strcmp(scene, "in_wait"))
		in_handler(!strcmp(scene, "in_wait"));
	else if (!strcmp(scene, "threads"))
		among_threads();
	else if (!strcmp(scene, "timer"))
		in_libcs_thread();
	else
		carry_on(NULL);
	puts("done");
	return 0;
}
