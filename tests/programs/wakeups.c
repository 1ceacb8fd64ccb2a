/* SPDX-License-Identifier: Apache-2.0 */
/*
 * wakeups: every kind of wait, in waits_in_NAME(), is ended by another thread
 * or process in wakes_by_NAME(). Lock sites are made hot first, so that they
 * fold.
 */
// build: -O1 -fno-optimize-sibling-calls
#include <fcntl.h>
#include <linux/futex.h>
#include <netinet/in.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/select.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>

#include "tests/programs/helpers.h"

#define NAMED static __attribute__((noipa))

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t cond = PTHREAD_COND_INITIALIZER;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_spinlock_t spin;
static pthread_barrier_t barrier;
static sem_t *semaphore;
static int word, ends[2], other[2], counter, set, listener;
static struct sockaddr_in address = { .sin_family = AF_INET };
static char bytes[BIG];

static pid_t waiter;
static volatile bool is_warming, may_wait;

/* Returns once the main thread is asleep in its wait, however slow the machine.
 */
static void let_it_wait(void)
{
	char path[64], status[512] = "";

	if (is_warming)
		return;
	may_wait = true;
	snprintf(path, sizeof(path), "/proc/%d/task/%d/stat", waiter, waiter);
	for (int asleep = 0; asleep < 3;
	     asleep = strstr(status, ") S") ? asleep + 1 : 0) {
		FILE *file = fopen(path, "r");

		CHECK(file && fgets(status, sizeof(status), file) &&
		      !fclose(file));
		syscall(SYS_nanosleep, &(struct timespec){ 0, 2000000 }, NULL);
	}
}

static void spin_a_while(void)
{
	clockid_t clock;
	struct timespec until, now;

	if (is_warming)
		return;
	may_wait = true;
	CHECK(!clock_getcpuclockid(0, &clock));
	until = soon_on(clock, 20000000);
	do {
		syscall(SYS_nanosleep, &(struct timespec){ 0, 2000000 }, NULL);
		clock_gettime(clock, &now);
	} while (now.tv_sec * 1000000000 + now.tv_nsec <
		 until.tv_sec * 1000000000 + until.tv_nsec);
}

#define PAIR(name, waiting, waking)               \
	NAMED void waits_in_##name(void)          \
	{                                         \
		waiting;                          \
	}                                         \
	NAMED void *wakes_by_##name(void *unused) \
	{                                         \
		waking;                           \
		return unused;                    \
	}

static bool sends(int fd)
{
	let_it_wait();
	return write(fd, "12345678", 8) == 8;
}

static bool drains(int fd)
{
	return read(fd, bytes, 8) == 8;
}

static bool fills(int fd)
{
	fcntl(fd, F_SETFL, O_NONBLOCK);
	while (write(fd, bytes, 4096) > 0)
		continue;
	return !fcntl(fd, F_SETFL, 0);
}

static bool selects(int fd)
{
	fd_set in;

	FD_ZERO(&in);
	FD_SET(other[0], &in);
	FD_SET(fd, &in);
	return select(FD_SETSIZE, &in, NULL, NULL, NULL) == 1;
}

/* clang-format off */
PAIR(mutex, pthread_mutex_lock(&mutex); pthread_mutex_unlock(&mutex),
     pthread_mutex_lock(&mutex); let_it_wait(); pthread_mutex_unlock(&mutex))
PAIR(reader, pthread_rwlock_wrlock(&rwlock); pthread_rwlock_unlock(&rwlock),
     pthread_rwlock_rdlock(&rwlock); let_it_wait(); pthread_rwlock_unlock(&rwlock))
PAIR(writer, pthread_rwlock_rdlock(&rwlock); pthread_rwlock_unlock(&rwlock),
     pthread_rwlock_wrlock(&rwlock); let_it_wait(); pthread_rwlock_unlock(&rwlock))
PAIR(spin, pthread_spin_lock(&spin); pthread_spin_unlock(&spin),
     pthread_spin_lock(&spin); spin_a_while(); pthread_spin_unlock(&spin))
PAIR(signal, pthread_mutex_lock(&mutex); pthread_cond_wait(&cond, &mutex); pthread_mutex_unlock(&mutex),
     let_it_wait(); pthread_cond_signal(&cond))
PAIR(broadcast, pthread_mutex_lock(&mutex); pthread_cond_wait(&cond, &mutex); pthread_mutex_unlock(&mutex),
     let_it_wait(); pthread_cond_broadcast(&cond))
PAIR(post, sem_wait(semaphore), let_it_wait(); sem_post(semaphore))
PAIR(process_post, sem_wait(semaphore), let_it_wait(); sem_post(semaphore))
PAIR(barrier, pthread_barrier_wait(&barrier), let_it_wait(); pthread_barrier_wait(&barrier))
PAIR(once, pthread_once(&once, let_it_wait), pthread_once(&once, let_it_wait))
PAIR(futex, syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL),
     let_it_wait(); syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1))
PAIR(eventfd, CHECK(drains(counter)), CHECK(sends(counter)))
PAIR(poll, poll((struct pollfd[]){ { other[0], POLLIN, 0 }, { ends[0], POLLIN, 0 } }, 2, -1); CHECK(drains(ends[0])),
     CHECK(sends(ends[1])))
PAIR(select, CHECK(selects(ends[0]) && drains(ends[0])), CHECK(sends(ends[1])))
PAIR(epoll, epoll_wait(set, &(struct epoll_event){ 0 }, 1, -1), CHECK(sends(counter)))
PAIR(accept, accept(listener, NULL, NULL),
     int fd = socket(AF_INET, SOCK_STREAM, 0); let_it_wait(); CHECK(!connect(fd, (void *)&address, sizeof(address))))
PAIR(caller, poll(&(struct pollfd){ listener, POLLIN, 0 }, 1, -1); accept(listener, NULL, NULL),
     int fd = socket(AF_INET, SOCK_STREAM, 0); let_it_wait(); CHECK(!connect(fd, (void *)&address, sizeof(address))))
PAIR(room, CHECK(fills(other[1]) && write(other[1], bytes, 4096) == 4096),
     let_it_wait(); CHECK(read(other[0], bytes, BIG) > 0))
PAIR(writable, CHECK(fills(other[1])); poll(&(struct pollfd){ other[1], POLLOUT, 0 }, 1, -1),
     let_it_wait(); CHECK(read(other[0], bytes, 8192) > 0))
PAIR(close, CHECK(read(ends[0], bytes, 1) == 0), let_it_wait(); close(ends[1]))
PAIR(process_kill, sigset_t any; sigfillset(&any); poll(&(struct pollfd){ signalfd(-1, &any, 0), POLLIN, 0 }, 1, -1),
     let_it_wait(); kill(waiter, SIGURG))
PAIR(thread_exit, , let_it_wait())
PAIR(process_exit, , let_it_wait())
/* clang-format on */

static void *(*warmed)(void *);

static void *warm_and_wake(void *unused)
{
	for (int i = 0; is_warming && i < 500; i++)
		warmed(NULL);
	is_warming = false;
	return warmed(unused);
}

static void meet(void (*waits)(void), void *(*wakes)(void *), const char *name)
{
	pthread_t thread;
	pid_t child;

	is_warming = strstr("mutex reader writer spin", name);
	for (int i = 0; is_warming && i < 500; i++)
		waits();
	may_wait = false;
	if (strstr(name, "process")) {
		child = fork();
		if (!child)
			exit(wakes(NULL) != NULL);
		waits();
		CHECK(!wait_status(child));
		return;
	}
	warmed = wakes;
	CHECK(!pthread_create(&thread, NULL, warm_and_wake, NULL));
	while (!may_wait)
		sched_yield();
	waits();
	CHECK(!pthread_join(thread, NULL));
}

static void *disturb(void *unused)
{
	let_it_wait();
	pthread_cond_signal(&(pthread_cond_t)PTHREAD_COND_INITIALIZER);
	CHECK(write(counter, "12345678", 8) == 8);
	return unused;
}

/* Other things happen meanwhile, but nothing ends these. */
NAMED void times_out(void)
{
	struct timespec until = soon_on(CLOCK_REALTIME, 30000000);
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, disturb, NULL));
	pthread_mutex_lock(&mutex);
	CHECK(pthread_cond_timedwait(&cond, &mutex, &until) == ETIMEDOUT);
	until = soon_on(CLOCK_REALTIME, 10000000);
	CHECK(pthread_mutex_timedlock(&mutex, &until) == ETIMEDOUT);
	pthread_mutex_unlock(&mutex);
	until = soon_on(CLOCK_REALTIME, 10000000);
	CHECK(sem_timedwait(semaphore, &until) &&
	      !poll(&(struct pollfd){ listener, POLLIN, 0 }, 1, 10));
	CHECK(!pthread_join(thread, NULL));
}

#define MEET(name) meet(waits_in_##name, wakes_by_##name, #name)

int main(void)
{
	socklen_t size = sizeof(address);
	sigset_t urgent;

	waiter = getpid();
	sigemptyset(&urgent);
	sigaddset(&urgent, SIGURG);
	sigprocmask(SIG_BLOCK, &urgent, NULL);
	semaphore = mmap(NULL, sizeof(*semaphore), PROT_READ | PROT_WRITE,
			 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	CHECK(!sem_init(semaphore, true, 0) &&
	      !pthread_spin_init(&spin, false) &&
	      !pthread_barrier_init(&barrier, NULL, 2));
	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends) && !pipe(other));
	counter = eventfd(0, 0);
	set = epoll_create1(0);
	CHECK(!epoll_ctl(set, EPOLL_CTL_ADD, eventfd(0, 0),
			 &(struct epoll_event){ EPOLLIN, { &set } }));
	CHECK(!epoll_ctl(
		set, EPOLL_CTL_ADD, counter,
		&(struct epoll_event){ EPOLLIN | EPOLLET, { &word } }));
	listener = socket(AF_INET, SOCK_STREAM, 0);
	address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	CHECK(!bind(listener, (void *)&address, size) && !listen(listener, 4) &&
	      !getsockname(listener, (void *)&address, &size));
	MEET(mutex), MEET(reader), MEET(writer), MEET(spin), MEET(signal),
		MEET(broadcast), MEET(post), MEET(process_post), MEET(barrier),
		MEET(once), MEET(futex);
	MEET(eventfd), MEET(poll), MEET(select), MEET(epoll), MEET(accept),
		MEET(caller), MEET(room), MEET(writable), MEET(close),
		MEET(process_kill), MEET(thread_exit), MEET(process_exit);
	times_out();
	return 0;
}
