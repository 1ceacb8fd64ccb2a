/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Relies on EFAULT, a truncated address, EINTR and SIGPIPE from socket calls.
 * An interposer that reads the arguments itself, retries, or adds MSG_NOSIGNAL
 * changes them.
 */
#include <netinet/in.h>
#include <sys/time.h>

#include "tests/programs/helpers.h"

static volatile sig_atomic_t pipes;

static void note(int number)
{
	pipes += number == SIGPIPE;
}

int main(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr = { htonl(INADDR_LOOPBACK) } };
	char *pages = mmap(NULL, 8192, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const struct itimerval often = { { 0, 5000 }, { 0, 5000 } },
			       never = { { 0, 0 }, { 0, 0 } };
	struct sigaction action = { .sa_handler = note };
	socklen_t length = sizeof address;
	char byte;

	CHECK(pages != MAP_FAILED &&
	      mprotect(pages + 4096, 4096, PROT_NONE) == 0);
	CHECK(sigaction(SIGALRM, &action, NULL) == 0 &&
	      sigaction(SIGPIPE, &action, NULL) == 0);
	void *unreadable = pages + 4096;
	int listener = socket(AF_INET, SOCK_STREAM, 0),
	    client = socket(AF_INET, SOCK_STREAM, 0);
	CHECK(bind(listener, (struct sockaddr *)&address, length) == 0 &&
	      listen(listener, 1) == 0);
	CHECK(getsockname(listener, (struct sockaddr *)&address, &length) == 0);

	CHECK(connect(client, (struct sockaddr *)unreadable, length) == -1 &&
	      errno == EFAULT);
	CHECK(connect(client, (struct sockaddr *)&address, length) == 0);
	CHECK(sendmsg(client, unreadable, 0) == -1 && errno == EFAULT);

	length = 2; /* room for the family only; the kernel still reports the
		       full length */
	int server =
		accept(listener, (struct sockaddr *)(pages + 4094), &length);
	CHECK(server >= 0 && length == sizeof address);

	CHECK(setitimer(ITIMER_REAL, &often, NULL) == 0);
	CHECK(recv(server, &byte, 1, 0) == -1 && errno == EINTR);
	CHECK(setitimer(ITIMER_REAL, &never, NULL) == 0);

	CHECK(shutdown(client, SHUT_WR) == 0);
	CHECK(send(client, "x", 1, 0) == -1 && errno == EPIPE && pipes == 1);
	CHECK(recv(server, &byte, 1, 0) == 0);
	puts("socket errors as specified");
	return 0;
}
