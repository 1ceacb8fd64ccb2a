/* SPDX-License-Identifier: Apache-2.0 */
/* Makes every call that is traced, and checks that each still works. */
#include <fcntl.h>
#include <linux/futex.h>
#include <netinet/in.h>
#include <poll.h>
#include <semaphore.h>
#include <spawn.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>

#include "tests/programs/helpers.h"

static const struct timespec past, brief = { 0, 1000 };
static char text[8] = "payload";
static struct iovec part = { text, 4 };

static void nothing(void)
{
}

static void ignore(int number)
{
	(void)number;
}

static void locks(void)
{
	pthread_rwlock_t shared = PTHREAD_RWLOCK_INITIALIZER;
	pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	pthread_cond_t cond = PTHREAD_COND_INITIALIZER;
	pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_spinlock_t spin;
	pthread_barrier_t barrier;

	CHECK(!pthread_mutex_lock(&mutex) &&
	      pthread_mutex_trylock(&mutex) == EBUSY);
	CHECK(pthread_mutex_timedlock(&mutex, &past) == ETIMEDOUT);
	CHECK(pthread_mutex_clocklock(&mutex, CLOCK_MONOTONIC, &past) ==
	      ETIMEDOUT);
	CHECK(pthread_cond_timedwait(&cond, &mutex, &past) == ETIMEDOUT);
	CHECK(pthread_cond_clockwait(&cond, &mutex, CLOCK_MONOTONIC, &past) ==
	      ETIMEDOUT);
	CHECK(!pthread_cond_broadcast(&cond) && !pthread_mutex_unlock(&mutex));
	CHECK(!pthread_rwlock_rdlock(&shared) &&
	      !pthread_rwlock_tryrdlock(&shared));
	CHECK(!pthread_rwlock_timedrdlock(&shared, &past));
	CHECK(!pthread_rwlock_clockrdlock(&shared, CLOCK_MONOTONIC, &past));
	CHECK(pthread_rwlock_trywrlock(&shared) == EBUSY);
	CHECK(pthread_rwlock_timedwrlock(&shared, &past) == ETIMEDOUT);
	CHECK(pthread_rwlock_clockwrlock(&shared, CLOCK_MONOTONIC, &past) ==
	      ETIMEDOUT);
	for (int i = 0; i < 4; i++)
		CHECK(!pthread_rwlock_unlock(&shared));
	CHECK(!pthread_rwlock_wrlock(&shared) &&
	      pthread_rwlock_wrlock(&shared) == EDEADLK);
	CHECK(!pthread_spin_init(&spin, 0) && !pthread_spin_lock(&spin));
	CHECK(pthread_spin_trylock(&spin) == EBUSY &&
	      !pthread_spin_unlock(&spin));
	CHECK(!pthread_barrier_init(&barrier, NULL, 1));
	CHECK(pthread_barrier_wait(&barrier) != 0);
	CHECK(!pthread_once(&once, nothing) && !pthread_once(&once, nothing));
}

static void semaphores(void)
{
	uint32_t word = 0;
	sem_t counter;

	CHECK(!sem_init(&counter, 0, 0) && !sem_post(&counter) &&
	      !sem_wait(&counter));
	CHECK(sem_trywait(&counter) && errno == EAGAIN);
	CHECK(sem_timedwait(&counter, &past) && errno == ETIMEDOUT);
	CHECK(sem_clockwait(&counter, CLOCK_MONOTONIC, &past) &&
	      errno == ETIMEDOUT);
	CHECK(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &brief) &&
	      errno == ETIMEDOUT);
	CHECK(syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1) == 0);
}

static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t opened = PTHREAD_COND_INITIALIZER;
static bool announced;

static void *announce(void *unused)
{
	CHECK(!pthread_setname_np(pthread_self(), "announcer"));
	CHECK(!pthread_mutex_lock(&gate));
	announced = true;
	CHECK(!pthread_cond_signal(&opened) && !pthread_mutex_unlock(&gate));
	pthread_exit(unused);
}

static void threads(void)
{
	pthread_t thread;

	CHECK(!pthread_mutex_lock(&gate) &&
	      !pthread_create(&thread, NULL, announce, NULL));
	CHECK(pthread_tryjoin_np(thread, NULL) == EBUSY);
	CHECK(pthread_timedjoin_np(thread, NULL, &past) == ETIMEDOUT);
	CHECK(pthread_clockjoin_np(thread, NULL, CLOCK_MONOTONIC, &past) ==
	      ETIMEDOUT);
	while (!announced)
		CHECK(!pthread_cond_wait(&opened, &gate));
	CHECK(!pthread_mutex_unlock(&gate) && !pthread_join(thread, NULL));
}

static void sleeps(void)
{
	const struct itimerval often = { { 0, 1000 }, { 0, 1000 } },
			       never = { 0 };
	sigset_t none, user;
	int number;

	CHECK(!sleep(0) && !usleep(20000) && !nanosleep(&brief, NULL));
	CHECK(!clock_nanosleep(CLOCK_MONOTONIC, 0, &brief, NULL));
	sigemptyset(&none);
	user = none;
	sigaddset(&user, SIGUSR1);
	signal(SIGALRM, ignore);
	CHECK(!setitimer(ITIMER_REAL, &often, NULL) && pause() &&
	      sigsuspend(&none));
	CHECK(!setitimer(ITIMER_REAL, &never, NULL) &&
	      !sigprocmask(SIG_BLOCK, &user, NULL));
	CHECK(!raise(SIGUSR1) && !sigwait(&user, &number));
	CHECK(!raise(SIGUSR1) && sigwaitinfo(&user, NULL) == SIGUSR1);
	CHECK(sigtimedwait(&user, NULL, &brief) == -1);
}

static pid_t child(void)
{
	pid_t pid = fork();

	if (!pid)
		_exit(0);
	return pid;
}

static void children(void)
{
	char *const words[] = { "true", NULL };
	siginfo_t info;
	pid_t spawned;

	CHECK(child() > 0 && wait(NULL) > 0);
	CHECK(waitpid(child(), NULL, 0) > 0);
	CHECK(child() > 0 && wait3(NULL, 0, NULL) > 0);
	CHECK(wait4(child(), NULL, 0, NULL) > 0);
	CHECK(!waitid(P_PID, (id_t)child(), &info, WEXITED));
	CHECK(!posix_spawnp(&spawned, "true", NULL, NULL, words, environ) &&
	      !wait_status(spawned));
	CHECK(!system("exit 0") && !pclose(popen("exit 0", "r")));
}

static void polls(int readable)
{
	struct epoll_event event = { .events = EPOLLIN };
	struct pollfd one = { readable, POLLIN, 0 };
	int set = epoll_create1(0);
	fd_set fds;

	FD_ZERO(&fds);
	FD_SET(readable, &fds);
	CHECK(poll(&one, 1, -1) == 1 && ppoll(&one, 1, NULL, NULL) == 1);
	CHECK(select(readable + 1, &fds, NULL, NULL, NULL) == 1);
	CHECK(pselect(readable + 1, &fds, NULL, NULL, NULL, NULL) == 1);
	CHECK(!close(epoll_create(1)) &&
	      !epoll_ctl(set, EPOLL_CTL_ADD, readable, &event));
	CHECK(epoll_wait(set, &event, 1, -1) == 1 &&
	      epoll_pwait(set, &event, 1, -1, NULL) == 1);
	CHECK(epoll_pwait2(set, &event, 1, NULL, NULL) == 1 || errno == ENOSYS);
}

static int files(void)
{
	int fd = fileno(tmpfile());
	loff_t from = 0;

	CHECK(write(fd, text, 4) == 4 && writev(fd, &part, 1) == 4);
	CHECK(pwrite(fd, text, 4, 0) == 4 && pwritev(fd, &part, 1, 0) == 4);
	CHECK(pwritev2(fd, &part, 1, 0, 0) == 4 && pread(fd, text, 4, 0) == 4);
	CHECK(preadv(fd, &part, 1, 0) == 4 && preadv2(fd, &part, 1, 0, 0) == 4);
	CHECK(!fsync(fd) && !fdatasync(fd) && !sync_file_range(fd, 0, 4, 0) &&
	      !flock(fd, LOCK_EX) && !lockf(fd, F_LOCK, 0) &&
	      !fcntl(fd, F_SETLK, &(struct flock){ .l_type = F_UNLCK }));
	CHECK(copy_file_range(fd, &from, fileno(tmpfile()), NULL, 4, 0) == 4);
	return fd;
}

/* Sends 28 bytes in seven calls, and receives them in seven. */
static void talk(int client, int server)
{
	struct mmsghdr message = { .msg_hdr = { .msg_iov = &part,
						.msg_iovlen = 1 } };
	int ends[2];
	off_t at = 0;

	CHECK(send(client, text, 4, 0) == 4);
	polls(server);
	CHECK(recv(server, text, 4, MSG_PEEK) == 4 &&
	      recv(server, text, 4, 0) == 4);
	CHECK(sendto(client, text, 4, 0, NULL, 0) == 4 &&
	      recvfrom(server, text, 4, 0, NULL, NULL) == 4);
	CHECK(sendmsg(client, &message.msg_hdr, 0) == 4 &&
	      recvmsg(server, &message.msg_hdr, 0) == 4);
	CHECK(sendmmsg(client, &message, 1, 0) == 1 &&
	      recvmmsg(server, &message, 1, 0, NULL) == 1);
	CHECK(sendfile(client, files(), &at, 4) == 4 &&
	      readv(server, &part, 1) == 4);
	CHECK(!pipe(ends) && write(dup(client), text, 4) == 4);
	CHECK(splice(server, NULL, ends[1], NULL, 4, 0) == 4);
	CHECK(splice(ends[0], NULL, dup2(client, 100), NULL, 4, 0) == 4);
	CHECK(read(dup3(server, 101, 0), text, 4) == 4);
	CHECK(!shutdown(client, SHUT_WR) && read(server, text, 4) == 0);
}

static void sockets(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int listener = socket(AF_INET, SOCK_STREAM, 0), client, ends[2],
	    counter = eventfd(0, 0);
	struct sockaddr *generic = (struct sockaddr *)&address;
	socklen_t size = sizeof(address);
	eventfd_t value;

	CHECK(!bind(listener, generic, size) && !listen(listener, 2));
	CHECK(!getsockname(listener, generic, &size));
	client = socket(AF_INET, SOCK_STREAM, 0);
	CHECK(!connect(client, generic, size));
	talk(client, accept(listener, NULL, NULL));
	client = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
	CHECK(!connect(client, generic, size) || errno == EINPROGRESS);
	CHECK(accept4(listener, NULL, NULL, SOCK_CLOEXEC) >= 0);
	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends) &&
	      !pipe2(ends, O_CLOEXEC));
	CHECK(!eventfd_write(counter, 3) && !eventfd_read(counter, &value) &&
	      value == 3);
}

int main(void)
{
	static char bytes[2000];
	volatile size_t size = 1234;

	memcpy(bytes, text, size / 200);
	memmove(bytes + 1, bytes, size);
	CHECK(bytes[1] == 'p');
	CHECK(!pthread_mutex_init(&(pthread_mutex_t){ 0 }, NULL));
	CHECK(!pthread_rwlock_init(&(pthread_rwlock_t){ 0 }, NULL));
	CHECK(!kill(getpid(), 0));
	locks();
	semaphores();
	threads();
	sleeps();
	children();
	sockets();
	return 0;
}
