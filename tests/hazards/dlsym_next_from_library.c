/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A library counts send() calls and forwards them with dlsym(RTLD_NEXT). An
 * interposer that calls dlsym from its own frame hands the library itself; one
 * that goes straight to libc skips it.
 */
// lib:
// build: -L. -ldlsym_next_from_library -Wl,-rpath,$ORIGIN
#include "tests/programs/helpers.h"

#ifdef LIB
static int sends, depth;

int counted_sends(void)
{
	return sends;
}

ssize_t send(int fd, const void *data, size_t size, int flags)
{
	ssize_t (*next)(int, const void *, size_t, int) =
		dlsym(RTLD_NEXT, "send");

	CHECK(next != NULL);
	CHECK(depth++ == 0);
	sends++;
	ssize_t sent = next(fd, data, size, flags);
	depth--;
	return sent;
}
#else
int counted_sends(void);

int main(void)
{
	work();
	work();
	CHECK(counted_sends() == 2);
	puts("the library saw both sends");
	return 0;
}
#endif
