/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A child for each call that a stop could spoil. Each blocks for about as many
 * ms as the argument says, and prints its name, result, errno and ms.
 */
#include "tests/programs/helpers.h"

#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/uio.h>

static struct timespec limit;
static int limit_ms, ends[2];
static unsigned char bytes[4 * BIG];

static long now_ms(void)
{
	struct timespec now = soon_on(CLOCK_MONOTONIC, 0);

	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static long in_epoll(void)
{
	return epoll_wait(epoll_create1(0), &(struct epoll_event){ 0 }, 1,
			  limit_ms);
}

static long in_sigtimedwait(void)
{
	sigset_t set;

	sigemptyset(&set);
	return sigtimedwait(&set, NULL, &limit);
}

static long in_nanosleep(void)
{
	return nanosleep(&limit, NULL);
}

static long in_poll(void)
{
	return poll(NULL, 0, limit_ms);
}

static long in_select(void)
{
	return pselect(0, NULL, NULL, NULL, &limit, NULL);
}

static long in_semaphore(void)
{
	struct timespec until = soon_on(CLOCK_REALTIME, limit_ms * 1000000L);
	sem_t never;

	sem_init(&never, 0, 0);
	return sem_timedwait(&never, &until);
}

static long in_timed_socket(void)
{
	struct timeval time = { limit.tv_sec, limit.tv_nsec / 1000 };

	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends) &&
	      !setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &time,
			  sizeof(time)));
	return recv(ends[0], bytes, 1, 0);
}

static void on_alarm(int number)
{
	(void)number;
}

/* A signal of its own must still end it. */
static long in_pause(void)
{
	signal(SIGALRM, on_alarm);
	setitimer(ITIMER_REAL,
		  &(struct itimerval){
			  .it_value = { limit.tv_sec, limit.tv_nsec / 1000 } },
		  NULL);
	return epoll_wait(epoll_create1(0), &(struct epoll_event){ 0 }, 1, -1);
}

/* The other end is a child, which moves half of it late. */
static void connect_peer(bool reads)
{
	static unsigned char got[sizeof(bytes)];

	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	if (fork())
		return;
	CHECK(reads || send(ends[1], bytes, 100, 0) == 100);
	nanosleep(&limit, NULL);
	CHECK(reads ? recv(ends[1], got, sizeof(got), MSG_WAITALL) ==
				      sizeof(got) &&
			      !memcmp(got, bytes, sizeof(got)) :
		      send(ends[1], bytes + 100, 100, 0) == 100);
	_exit(0);
}

static long finish(long result)
{
	int status;

	close(ends[0]);
	return wait(&status) > 0 && !status ? result : -1;
}

static long in_write(void)
{
	connect_peer(true);
	return finish(write(ends[0], bytes, sizeof(bytes)));
}

static long in_writev(void)
{
	struct iovec parts[] = { { bytes, 10 },
				 { bytes + 10, BIG },
				 { bytes + 10 + BIG, 3 * BIG - 10 } };

	connect_peer(true);
	return finish(writev(ends[0], parts, 3));
}

static long in_sendmsg(void)
{
	struct iovec parts[] = { { bytes, BIG },
				 { bytes + BIG, 3 * (size_t)BIG } };

	connect_peer(true);
	return finish(sendmsg(
		ends[0], &(struct msghdr){ .msg_iov = parts, .msg_iovlen = 2 },
		0));
}

static long in_waitall(void)
{
	unsigned char got[200];
	long count;

	connect_peer(false);
	count = recv(ends[0], got, sizeof(got), MSG_WAITALL);
	return finish(memcmp(got, bytes, sizeof(got)) ? -1 : count);
}

int main(int argc, char **argv)
{
#define CASE(name)               \
	{                        \
#name, in_##name \
	}
	static const struct {
		const char *name;
		long (*block)(void);
	} cases[] = { CASE(epoll),	  CASE(sigtimedwait), CASE(nanosleep),
		      CASE(poll),	  CASE(select),	      CASE(semaphore),
		      CASE(timed_socket), CASE(pause),	      CASE(write),
		      CASE(writev),	  CASE(sendmsg),      CASE(waitall) };

	limit_ms = argc > 1 ? (int)number_in(argv[1]) : 0;
	limit = (struct timespec){ limit_ms / 1000,
				   limit_ms % 1000 * 1000000L };
	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = (unsigned char)(i % 251);
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		long start = now_ms(), result;

		if (fork())
			continue;
		prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
		prctl(PR_SET_NAME, cases[i].name);
		result = cases[i].block();
		printf("%s %ld %d %ld\n", cases[i].name, result,
		       result < 0 ? errno : 0, now_ms() - start);
		return 0;
	}
	CHECK(write(1, "ready\n", 6) == 6);
	while (wait(NULL) > 0)
		continue;
	return 0;
}
