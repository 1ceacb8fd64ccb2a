/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Locks, copies and sends from .preinit_array and from a library constructor.
 * An interposer's own constructor has not run yet and getenv() sees nothing:
 * it crashes, or puts its files in ".". Run it in a directory that nothing
 * else is changing.
 */
// lib:
// build: -L. -lcalls_before_constructors -Wl,-rpath,$ORIGIN
#include <sys/stat.h>

#include "tests/programs/helpers.h"

#ifdef LIB
static int ready;

int library_ready(void)
{
	return ready;
}

__attribute__((constructor)) static void start(void)
{
	work();
	ready = 1;
}
#else
int library_ready(void);
static struct stat before;

static void earliest(void)
{
	CHECK(stat(".", &before) == 0);
	usleep(20000); /* lets the file system's clock move on */
	work();
}

__attribute__((used, section(".preinit_array"))) static void (*const preinit)(
	void) = earliest;

int main(void)
{
	struct stat after;

	CHECK(library_ready());
	work();
	CHECK(stat(".", &after) == 0);
	CHECK(memcmp(&before.st_mtim, &after.st_mtim, sizeof after.st_mtim) ==
	      0);
	puts("early calls worked; the working directory is unchanged");
	return 0;
}
#endif
