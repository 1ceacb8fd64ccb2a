/* SPDX-License-Identifier: Apache-2.0 */
/* A server that uses eeg.h, and its client. */
#include <netinet/in.h>

#include "hooks/eeg.h"
#include "tests/programs/helpers.h"

static const char *const customers[] = { "ada", "\033[2J\"=1+1\xff" };

static __attribute__((noinline)) void serve(int connection)
{
	unsigned char index;

	while (read(connection, &index, 1) == 1) {
		errno = EDOM;
		eeg_tag("customer", "unknown");
		eeg_span_begin("render");
		eeg_span_begin("header");
		eeg_tag("customer", customers[index]);
		eeg_span_end();
		CHECK(errno == EDOM);
		usleep(2000);
		eeg_span_end();
		CHECK(write(connection, &index, 1) == 1);
	}
	/* Neither does harm. */
	eeg_span_end();
	eeg_tag(NULL, NULL);
}

int main(void)
{
	struct sockaddr_in address = { AF_INET,
				       .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int listener = socket(AF_INET, SOCK_STREAM, 0), connection, status;
	socklen_t size = sizeof(address);

	CHECK(!bind(listener, (void *)&address, size) && !listen(listener, 1) &&
	      !getsockname(listener, (void *)&address, &size));
	if (!fork()) {
		serve(accept(listener, NULL, NULL));
		return dlerror() != NULL;
	}
	connection = socket(AF_INET, SOCK_STREAM, 0);
	CHECK(!connect(connection, (void *)&address, size));
	for (unsigned char index = 0, echo; index < 2; index++)
		CHECK(write(connection, &index, 1) == 1 &&
		      read(connection, &echo, 1) == 1);
	close(connection);
	CHECK(wait(&status) > 0 && !status);
	return 0;
}
