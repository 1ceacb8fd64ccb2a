/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/base/spool.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/base/files.h"
#include "tools/base/memory.h"

static char *folder;
static size_t users, created;
static pid_t sweeper;
static int lifeline; /* a pipe, whose closing wakes the sweeper */

static void __attribute__((noreturn)) sweep(int reading_end)
{
	struct dirent *entry;
	sigset_t all;
	DIR *files;
	char byte;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	while (read(reading_end, &byte, 1) < 0 && errno == EINTR)
		continue;
	files = opendir(folder);
	while (files && (entry = readdir(files)))
		unlinkat(dirfd(files), entry->d_name, 0);
	_exit(rmdir(folder) ? EXIT_FAILURE : EXIT_SUCCESS);
}

static bool start_sweeper(void)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return false;
	sweeper = fork();
	if (!sweeper) {
		close(ends[1]);
		sweep(ends[0]);
	}
	close(ends[0]);
	lifeline = ends[1];
	if (sweeper < 0)
		close(lifeline);
	/* What ends a whole job must leave it out, even before it has run. */
	return sweeper > 0 && !setpgid(sweeper, sweeper);
}

static bool open_folder(void)
{
	bool is_made;
	int error;

	folder = eeg_format("%s/eeg-XXXXXX", eeg_scratch_folder());
	is_made = mkdtemp(folder);
	if (is_made && start_sweeper())
		return true;
	error = errno;
	if (is_made)
		rmdir(folder);
	free(folder);
	errno = error;
	return false;
}

int eeg_spool_create(char **path)
{
	int fd, error;

	if (!users && !open_folder())
		return -1;
	users++;
	*path = eeg_format("%s/%zu", folder, created++);
	fd = open(*path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	error = errno;
	if (fd < 0)
		eeg_spool_release(*path);
	errno = error;
	return fd;
}

void eeg_spool_release(char *path)
{
	unlink(path);
	free(path);
	if (__atomic_sub_fetch(&users, 1, __ATOMIC_ACQ_REL))
		return;
	close(lifeline);
	while (waitpid(sweeper, NULL, 0) < 0 && errno == EINTR)
		continue;
	free(folder);
}
