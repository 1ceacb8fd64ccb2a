/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Registers atfork handlers before any constructor runs, so they lock and send
 * between an interposer's own handlers. An interposer that holds its lock
 * across fork deadlocks on itself.
 */
#include "tests/programs/helpers.h"

static int prepared, resumed;

static void prepare(void)
{
	work();
	prepared++;
}
static void resume(void)
{
	work();
	resumed++;
}
static void earliest(void)
{
	CHECK(pthread_atfork(prepare, resume, resume) == 0);
}

__attribute__((used, section(".preinit_array"))) static void (*const preinit)(
	void) = earliest;

int main(void)
{
	work();
	pid_t child = fork();
	CHECK(prepared == 1 && resumed == 1);
	work();
	if (child == 0)
		_exit(0);
	CHECK(wait_status(child) == 0);
	puts("handlers ran in parent and child");
	return 0;
}
