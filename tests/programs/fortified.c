/* SPDX-License-Identifier: Apache-2.0 */
/* Calls the __*_chk forms, with sizes that tell them apart. */
// build: -O2 -D_FORTIFY_SOURCE=2
#include <poll.h>

#include "tests/programs/helpers.h"

static char bytes[4096], source[4096];

int main(void)
{
	volatile size_t one = 1;
	struct pollfd writable[1];
	int pair[2];

	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, pair) &&
	      write(pair[0], source, 6) == 6);
	memcpy(bytes, source, 1001 * one);
	memmove(bytes, bytes + 1, 1002 * one);
	writable[0] = (struct pollfd){ pair[0], POLLOUT, 0 };
	CHECK(poll(writable, one, -1) == 1 &&
	      ppoll(writable, one, NULL, NULL) == 1);
	CHECK(read(pair[1], bytes, one) == 1 &&
	      recv(pair[1], bytes, 2 * one, 0) == 2);
	CHECK(recvfrom(pair[1], bytes, 3 * one, 0, NULL, NULL) == 3);
	CHECK(pread(fileno(tmpfile()), bytes, one, 0) == 0);
	return 0;
}
