/* SPDX-License-Identifier: Apache-2.0 */
/*
 * As a library: another machine's clocks. CLOCK_OFFSET_NS and CLOCK_DRIFT_PPM
 * shift and scale the recorder's from CLOCK_BOOTTIME, the truth, and the wall
 * clock steps by an hour at CLOCK_STEP_AT_NS of it.
 *
 * As a program: other_clock tcp|udp ROUNDS LISTEN_PORT NEXT_ADDRESS NEXT_PORT,
 * one hop of a chain, with 0 for a port that it lacks. It tries a lock between
 * two readings of the true time in each round, and prints them at the end.
 */
// lib:
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>

#include "tests/programs/helpers.h"

#ifdef LIB
static int64_t setting(const char *name)
{
	return getenv(name) ? number_in(getenv(name)) : 0;
}

/* The recorder reads no interposer's clock but one of this name. */
int eeg_simulated_clock(clockid_t clock, struct timespec *now)
{
	static int64_t offset, drift, epoch, step_at, wall;
	int64_t truth, ns;

	if (!wall) {
		offset = setting("CLOCK_OFFSET_NS");
		drift = setting("CLOCK_DRIFT_PPM");
		epoch = setting("CLOCK_EPOCH_NS");
		step_at = setting("CLOCK_STEP_AT_NS");
		wall = 1700000000000000000;
	}
	clock_gettime(CLOCK_BOOTTIME, now);
	truth = now->tv_sec * 1000000000 + now->tv_nsec;
	ns = truth + offset + (truth - epoch) * drift / 1000000 +
	     200000000000000;
	if (clock == CLOCK_REALTIME)
		ns += wall + (step_at && truth > step_at ? 3600000000000 : 0);
	*now = (struct timespec){ ns / 1000000000, ns % 1000000000 };
	return 0;
}
#else
static int64_t readings[100000][2];
static long reading_count;
static int type;

static int64_t true_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_BOOTTIME, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void note_time(void)
{
	pthread_mutex_t marker = PTHREAD_MUTEX_INITIALIZER;

	readings[reading_count][0] = true_ns();
	CHECK(!pthread_mutex_trylock(&marker));
	readings[reading_count++][1] = true_ns();
}

static int open_socket(const char *host, const char *port, bool serving)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons(
					       (uint16_t)number_in(port)) };
	struct sockaddr *generic = (struct sockaddr *)&address;
	int fd, on = 1;

	if (!address.sin_port)
		return -1;
	fd = socket(AF_INET, type, 0);
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	CHECK(inet_pton(AF_INET, host, &address.sin_addr) == 1);
	CHECK(!(serving ? bind(fd, generic, sizeof(address)) :
			  connect(fd, generic, sizeof(address))));
	CHECK(!serving || type == SOCK_DGRAM || !listen(fd, 1));
	return fd;
}

/* Datagrams may be lost, so waiting for one is bounded. */
static bool receive(int fd, char message[32], struct sockaddr_in *from,
		    int limit_ms)
{
	struct pollfd input = { fd, POLLIN, 0 };
	socklen_t size = sizeof(*from);

	return (type == SOCK_STREAM || poll(&input, 1, limit_ms) == 1) &&
	       recvfrom(fd, message, 32, MSG_WAITALL, (struct sockaddr *)from,
			&size) == 32;
}

/*
 * Late answers to earlier questions are passed over. Taking them would keep
 * every question of a stall in flight for good, and a flooded wire's delays are
 * not symmetric.
 */
static void ask(int fd, const char question[32])
{
	struct sockaddr_in answerer;
	char answer[32];

	CHECK(send(fd, question, 32, 0) == 32);
	while (receive(fd, answer, &answerer, 10) &&
	       memcmp(answer + 1, question + 1, 31) != 0)
		continue;
}

int main(int argc, char **argv)
{
	struct sockaddr_in asker;
	int previous, next;

	CHECK(argc == 6);
	type = strcmp(argv[1], "udp") ? SOCK_STREAM : SOCK_DGRAM;
	previous = open_socket("0.0.0.0", argv[3], true);
	next = open_socket(argv[4], argv[5], false);
	CHECK(write(STDOUT_FILENO, "ready\n", 6) == 6);
	if (previous >= 0 && type == SOCK_STREAM)
		previous = accept(previous, NULL, NULL);
	for (long i = 0; i < number_in(argv[2]); i++) {
		char message[32] = "";

		snprintf(message, sizeof(message), "question %ld", i);
		if (previous >= 0 &&
		    !receive(previous, message, &asker, i ? 1000 : 20000))
			break;
		note_time();
		if (next >= 0)
			ask(next, message);
		message[0]++;
		if (previous >= 0)
			CHECK(sendto(previous, message, 32, 0,
				     type == SOCK_DGRAM ?
					     (struct sockaddr *)&asker :
					     NULL,
				     sizeof(asker)) == 32);
	}
	for (long i = 0; i < reading_count; i++)
		printf("%ld %ld\n", readings[i][0], readings[i][1]);
	return 0;
}
#endif
