/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Reads dlerror() at startup, and again some calls after a failed dlopen. An
 * interposer's own symbol look-ups leave a stale message behind, or wipe the
 * one the program has yet to read.
 */
#include "tests/programs/helpers.h"

int main(void)
{
	CHECK(dlerror() == NULL);
	CHECK(dlopen("libthis-is-not-installed.so", RTLD_NOW) == NULL);
	work();
	const char *message = dlerror();
	CHECK(message != NULL &&
	      strstr(message, "libthis-is-not-installed.so") != NULL);
	work();
	CHECK(dlerror() == NULL);
	CHECK(dlsym(RTLD_DEFAULT, "getpid") != NULL && dlerror() == NULL);
	puts("dlerror reports the program's errors only");
	return 0;
}
