/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Runs a thread on a 16 KiB stack and makes its calls with 3 KiB left. An
 * interposer's large TLS makes pthread_create fail, and its unwinder or printf
 * overflows what is left.
 */
// build: -Wl,-z,now
#include <alloca.h>

#include "tests/programs/helpers.h"

enum {
#ifdef __aarch64__
	STACK = 131072, /* the least that glibc allows */
#else
	STACK = 16384,
#endif
	HEADROOM = 3072
};

static void *nearly_full(void *unused)
{
	pthread_attr_t attr;
	size_t size;
	void *bottom;

	CHECK(pthread_getattr_np(pthread_self(), &attr) == 0);
	CHECK(pthread_attr_getstack(&attr, &bottom, &size) == 0);
	size_t left = (char *)&attr - (char *)bottom;
	CHECK(left >= 8192);
	volatile char *filler = alloca(left - HEADROOM);
	filler[0] = 1;
	work();
	CHECK(filler[0] == 1);
	return unused;
}

int main(void)
{
	pthread_attr_t attr;
	pthread_t thread;

	CHECK(pthread_attr_init(&attr) == 0 &&
	      pthread_attr_setstacksize(&attr, STACK) == 0);
	CHECK(pthread_attr_setguardsize(&attr, 65536) == 0);
	CHECK(pthread_create(&thread, &attr, nearly_full, NULL) == 0);
	CHECK(pthread_join(thread, NULL) == 0);
	puts("the small stack was enough");
	return 0;
}
