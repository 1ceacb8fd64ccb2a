/* SPDX-License-Identifier: Apache-2.0 */
/*
 * faults NAME [ARGUMENT]: a program that is slow, or hangs, because of a
 * function called planted(). Around it are decoys that take longer in all, but
 * that nothing waits for.
 */
// build: -O1 -fno-optimize-sibling-calls
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "tests/programs/helpers.h"

#define NAMED static __attribute__((noipa))
#define MS 1000

static const char *argument;
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t index_lock = PTHREAD_MUTEX_INITIALIZER;

static inline __attribute__((always_inline)) void compute(long us)
{
	struct timespec until = soon_on(CLOCK_THREAD_CPUTIME_ID, us * 1000),
			now;

	do {
		for (volatile int i = 0; i < 20000; i++)
			continue;
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	} while (now.tv_sec < until.tv_sec ||
		 (now.tv_sec == until.tv_sec && now.tv_nsec < until.tv_nsec));
}

static pthread_t start(void *(*routine)(void *), void *value)
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, routine, value));
	return thread;
}

static void run_threads(int count, void *(*routine)(void *))
{
	pthread_t threads[16];

	for (int i = 0; i < count; i++)
		threads[i] = start(routine, NULL);
	for (int i = 0; i < count; i++)
		CHECK(!pthread_join(threads[i], NULL));
}

NAMED void *decoy_sleeps(void *unused)
{
	while (!unused)
		usleep(100 * MS);
	return NULL;
}

NAMED void *decoy_idles(void *unused)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	static pthread_cond_t never = PTHREAD_COND_INITIALIZER;

	pthread_mutex_lock(&mutex);
	while (!unused)
		pthread_cond_wait(&never, &mutex);
	return NULL;
}

NAMED void *decoy_polls(void *unused)
{
	int ends[2];

	CHECK(!pipe(ends));
	while (!unused)
		poll(&(struct pollfd){ ends[0], POLLIN, 0 }, 1, 30);
	return NULL;
}

/* Now and then, it makes the others wait a little. */
NAMED void *decoy_tidies(void *unused)
{
	while (!unused) {
		usleep(150 * MS);
		pthread_mutex_lock(&table_lock);
		usleep(2 * MS);
		pthread_mutex_unlock(&table_lock);
	}
	return NULL;
}

NAMED void decoy_prepares(long ms)
{
	usleep((unsigned)ms * MS);
}

static void start_decoys(void)
{
	start(decoy_sleeps, NULL);
	start(decoy_idles, NULL);
	start(decoy_idles, NULL);
	start(decoy_polls, NULL);
	start(decoy_tidies, NULL);
}

/* With no time, it makes its own site hot, so that it is folded. */
NAMED void planted_holder(long us, bool sleeps, sem_t *holding)
{
	pthread_mutex_lock(&table_lock);
	if (holding)
		sem_post(holding);
	if (us && sleeps)
		usleep((unsigned)us);
	else if (us)
		compute(us);
	pthread_mutex_unlock(&table_lock);
}

NAMED void look_up(void)
{
	pthread_mutex_lock(&table_lock);
	pthread_mutex_unlock(&table_lock);
}

static void *hold_long(void *holding)
{
	for (int i = 0; i < 1000; i++)
		planted_holder(0, false, NULL);
	planted_holder(400 * MS, !strcmp(argument, "sleeping"), holding);
	return decoy_sleeps(NULL);
}

static void slow_holder(void)
{
	sem_t holding;

	for (int i = 0; i < 1000; i++)
		look_up();
	CHECK(!sem_init(&holding, 0, 0));
	start(hold_long, &holding);
	CHECK(!sem_wait(&holding));
	decoy_prepares(250);
	look_up();
}

static void *look_up_once(void *unused)
{
	look_up();
	return unused;
}

/* Exits with the lock, once glibc's word in it shows a waiter. */
NAMED void decoy_keeps(void)
{
	/* Waiting for it would set that word too. */
	while (pthread_mutex_trylock(&table_lock))
		usleep(5 * MS);
	start(look_up_once, NULL);
	do
		usleep(5 * MS);
	while (__atomic_load_n(&table_lock.__data.__lock, __ATOMIC_RELAXED) <
	       2);
}

static void second_holder(void)
{
	slow_holder();
	decoy_keeps();
}

static void *join_convoy(void *unused)
{
	for (int i = 0; i < 40; i++) {
		planted_holder(2 * MS, true, NULL);
		decoy_prepares(1);
	}
	return unused;
}

static void convoy(void)
{
	decoy_prepares(100);
	run_threads(8, join_convoy);
}

struct queue {
	pthread_mutex_t mutex;
	pthread_cond_t filled;
	int count;
};

static struct queue jobs = { PTHREAD_MUTEX_INITIALIZER,
			     PTHREAD_COND_INITIALIZER, 0 };
static struct queue results = { PTHREAD_MUTEX_INITIALIZER,
				PTHREAD_COND_INITIALIZER, 0 };

static void put(struct queue *queue)
{
	pthread_mutex_lock(&queue->mutex);
	queue->count++;
	pthread_cond_signal(&queue->filled);
	pthread_mutex_unlock(&queue->mutex);
}

static void take(struct queue *queue)
{
	pthread_mutex_lock(&queue->mutex);
	while (!queue->count)
		pthread_cond_wait(&queue->filled, &queue->mutex);
	queue->count--;
	pthread_mutex_unlock(&queue->mutex);
}

NAMED void planted_step(long ms)
{
	usleep((unsigned)ms * MS);
}

static void *serve_pool(void *unused)
{
	while (!unused) {
		take(&jobs);
		decoy_prepares(15);
		put(&results);
	}
	return NULL;
}

static void *feed_pool(void *unused)
{
	for (int i = 0; i < 40; i++) {
		planted_step(10);
		put(&jobs);
	}
	return unused;
}

static void starved_pool(void)
{
	for (int i = 0; i < 6; i++)
		start(serve_pool, NULL);
	start(feed_pool, NULL);
	for (int i = 0; i < 40; i++)
		take(&results);
}

/* "ADDRESS:PORT" */
static int open_socket(bool listens)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons((uint16_t)number_in(
					       strchr(argument, ':') + 1)) };
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	char host[32];

	snprintf(host, sizeof(host), "%.*s", (int)strcspn(argument, ":"),
		 argument);
	CHECK(inet_pton(AF_INET, host, &address.sin_addr) == 1);
	if (!listens) {
		CHECK(!connect(fd, (void *)&address, sizeof(address)));
		return fd;
	}
	CHECK(!bind(fd, (void *)&address, sizeof(address)) && !listen(fd, 1));
	CHECK(puts("listening") > 0 && !fflush(stdout));
	return accept(fd, NULL, NULL);
}

NAMED void planted_request(int fd)
{
	char byte;

	CHECK(send(fd, "?", 1, 0) == 1 && recv(fd, &byte, 1, 0) == 1);
}

NAMED void ask(int fd)
{
	char byte;

	CHECK(send(fd, "?", 1, 0) == 1 && recv(fd, &byte, 1, 0) == 1);
}

static void client(void)
{
	int fd = open_socket(false);

	for (int i = 0; i < 20; i++) {
		decoy_prepares(5);
		ask(fd);
	}
}

static void far_client(void)
{
	int fd = open_socket(false);

	for (int i = 0; i < 10; i++) {
		decoy_prepares(5);
		planted_request(fd);
	}
}

NAMED void planted_echo(int fd)
{
	for (char byte; recv(fd, &byte, 1, 0) == 1;)
		CHECK(send(fd, "!", 1, 0) == 1);
}

static void far_server(void)
{
	planted_echo(open_socket(true));
}

static sem_t parsed;
static int answered;
static bool hangs;

static void *parse_requests(void *unused)
{
	while (!unused) {
		take(&jobs);
		sem_post(&parsed);
	}
	return NULL;
}

static void *answer_requests(void *unused)
{
	int count = 0;

	while (!unused) {
		sem_wait(&parsed);
		if (hangs && count++ == 10)
			planted_step(600000);
		else if (!hangs)
			planted_step(20);
		eventfd_write(answered, 1);
	}
	return NULL;
}

static void server(void)
{
	int fd = open_socket(true), set = epoll_create1(0);
	struct epoll_event ready;
	eventfd_t count;
	char byte;

	answered = eventfd(0, 0);
	CHECK(!sem_init(&parsed, 0, 0));
	CHECK(!epoll_ctl(set, EPOLL_CTL_ADD, fd,
			 &(struct epoll_event){ EPOLLIN, { &byte } }));
	CHECK(!epoll_ctl(set, EPOLL_CTL_ADD, answered,
			 &(struct epoll_event){ EPOLLIN, { &count } }));
	start(parse_requests, NULL);
	start(answer_requests, NULL);
	for (;;) {
		if (epoll_wait(set, &ready, 1, 7) < 1)
			continue;
		if (ready.data.ptr == &count)
			CHECK(!eventfd_read(answered, &count) &&
			      send(fd, "!", 1, 0) == 1);
		else if (recv(fd, &byte, 1, 0) == 1)
			put(&jobs);
		else
			return;
	}
}

static void hanging_server(void)
{
	hangs = true;
	server();
}

static void *read_slowly(void *fd)
{
	static char bytes[1 << 16];

	while (read(*(int *)fd, bytes, sizeof(bytes)) > 0)
		planted_step(10);
	return NULL;
}

static void slow_reader(void)
{
	static char bytes[1 << 16];
	static int ends[2];

	CHECK(!(*argument == 'p' ? pipe(ends) :
				   socketpair(AF_UNIX, SOCK_STREAM, 0, ends)));
	start(read_slowly, &ends[0]);
	for (int i = 0; i < 50; i++) {
		decoy_prepares(2);
		CHECK(write(ends[1], bytes, sizeof(bytes)) == sizeof(bytes));
	}
}

NAMED void planted_work(long ms)
{
	compute(ms * MS);
}

static void *hog(void *unused)
{
	pthread_setname_np(pthread_self(), "hog");
	while (!unused)
		compute(MS);
	return NULL;
}

static void cpu_hog(void)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	CHECK(!sched_setaffinity(0, sizeof(one), &one));
	for (int i = 0; i < 4; i++)
		start(hog, NULL);
	decoy_prepares(150);
	planted_work(120);
}

static void *work_long(void *unused)
{
	planted_work(400);
	return unused;
}

static void slow_worker(void)
{
	pthread_t worker = start(work_long, NULL);

	decoy_prepares(250);
	CHECK(!pthread_join(worker, NULL));
}

NAMED void planted_commit(int fd)
{
	CHECK(!fsync(fd));
}

/* Until flushing has taken long, however fast the disk is. */
static void *write_journal(void *unused)
{
	int fd = open("journal", O_WRONLY | O_CREAT, 0600);

	for (double seconds = 0; seconds < 0.3;) {
		struct timespec from, to;

		CHECK(pwrite(fd, "entry", 5, 0) == 5);
		clock_gettime(CLOCK_MONOTONIC, &from);
		planted_commit(fd);
		clock_gettime(CLOCK_MONOTONIC, &to);
		seconds += (double)(to.tv_sec - from.tv_sec) +
			   (double)(to.tv_nsec - from.tv_nsec) / 1e9;
	}
	put(&results);
	return unused;
}

static void slow_disk(void)
{
	start(write_journal, NULL);
	decoy_prepares(200);
	take(&results);
}

static void slow_child(void)
{
	pid_t quick = fork(), slow;

	if (!quick) {
		decoy_prepares(300);
		_exit(0);
	}
	slow = fork();
	if (!slow) {
		planted_step(450);
		(*argument == '_' ? _exit : exit)(0);
	}
	CHECK(!wait_status(quick) && !wait_status(slow));
}

static pthread_barrier_t round_end;

static void *take_rounds(void *is_late)
{
	for (int i = 0; i < 10; i++) {
		(is_late ? planted_step : decoy_prepares)(is_late ? 40 : 28);
		pthread_barrier_wait(&round_end);
	}
	return NULL;
}

static void late_arrival(void)
{
	CHECK(!pthread_barrier_init(&round_end, NULL, 4));
	start(take_rounds, NULL);
	start(take_rounds, &round_end);
	start(take_rounds, NULL);
	take_rounds(NULL);
}

static pthread_rwlock_t catalogue = PTHREAD_RWLOCK_INITIALIZER;

/* It meets the other thread without a call, so that only the locks tell. */
NAMED void planted_transfer(pthread_mutex_t *first, pthread_mutex_t *second,
			    bool meets)
{
	static int arrived;

	first ? pthread_mutex_lock(first) : pthread_rwlock_rdlock(&catalogue);
	if (meets)
		for (__atomic_add_fetch(&arrived, 1, __ATOMIC_SEQ_CST);
		     __atomic_load_n(&arrived, __ATOMIC_SEQ_CST) < 2;)
			sched_yield();
	if (meets)
		second ? pthread_mutex_lock(second) :
			 pthread_rwlock_wrlock(&catalogue);
	first ? pthread_mutex_unlock(first) : pthread_rwlock_unlock(&catalogue);
}

static void *transfer(void *backwards)
{
	pthread_mutex_t *other = *argument == 'r' ? NULL : &index_lock;

	for (int i = 0; i <= 1000; i++)
		planted_transfer(backwards ? other : &table_lock,
				 backwards ? &table_lock : other, i == 1000);
	return NULL;
}

static void deadlock(void)
{
	pthread_t first = start(transfer, NULL);

	start(transfer, &first);
	pthread_join(first, NULL);
}

#define FAULT(name)         \
	{                   \
#name, name \
	}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} faults[] = { FAULT(slow_holder),  FAULT(convoy),
		       FAULT(starved_pool), FAULT(client),
		       FAULT(server),	    FAULT(hanging_server),
		       FAULT(far_client),   FAULT(far_server),
		       FAULT(slow_reader),  FAULT(cpu_hog),
		       FAULT(slow_worker),  FAULT(slow_disk),
		       FAULT(slow_child),   FAULT(late_arrival),
		       FAULT(deadlock),	    FAULT(second_holder) };
	size_t i = 0;

	CHECK(argc >= 2);
	argument = argc > 2 ? argv[2] : "";
	while (strcmp(faults[i].name, argv[1]) != 0)
		CHECK(++i < sizeof(faults) / sizeof(*faults));
	start_decoys();
	faults[i].run();
	return 0;
}
