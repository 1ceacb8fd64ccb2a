/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A worker moves into an empty directory, chroots and gives up root where it
 * can, then starts a thread and a process. An interposer that can no longer
 * open its files complains or exits.
 */
#include <sched.h>
#include <sys/stat.h>

#include "tests/programs/helpers.h"

static void *body(void *unused)
{
	work();
	return unused;
}

static void confined(const char *jail)
{
	pthread_t thread;

	CHECK(chdir(jail) == 0);
	if (geteuid() != 0)
		unshare(CLONE_NEWUSER);
	int jailed = chroot(".") == 0,
	    dropped = setgid(65534) == 0 && setuid(65534) == 0;
	CHECK(pthread_create(&thread, NULL, body, NULL) == 0 &&
	      pthread_join(thread, NULL) == 0);
	pid_t child = fork();
	if (child == 0) {
		work();
		exit(0);
	}
	CHECK(wait_status(child) == 0);
	printf("chroot: %d, dropped root: %d\n", jailed, dropped);
}

int main(void)
{
	char jail[PATH_MAX];

	make_temp_dir(jail);
	CHECK(chmod(jail, 0777) == 0);
	work();
	pid_t child = fork();
	if (child == 0) {
		confined(jail);
		exit(0);
	}
	int status = wait_status(child);
	CHECK(rmdir(jail) == 0); /* fails if anything was left in it */
	CHECK(status == 0);
	return 0;
}
