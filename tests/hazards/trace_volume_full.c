/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Restarts itself with EEG_DIR on a private 64 KiB tmpfs, then makes many
 * calls. An interposer that maps a sparse trace file dies of SIGBUS; one that
 * writes it may complain or exit.
 */
#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>

#include "tests/programs/helpers.h"

static int write_text(const char *path, const char *format, int id)
{
	int fd = open(path, O_WRONLY),
	    ok = fd >= 0 && dprintf(fd, format, id, id) > 0;

	close(fd);
	return ok;
}

static int mount_small_volume(const char *path)
{
	int uid = geteuid(), gid = getegid();

	return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 &&
	       write_text("/proc/self/setgroups", "deny", 0) &&
	       write_text("/proc/self/uid_map", "%d %d 1", uid) &&
	       write_text("/proc/self/gid_map", "%d %d 1", gid) &&
	       mount("small", path, "tmpfs", 0, "size=64k") == 0;
}

int main(int argc, char **argv)
{
	char volume[PATH_MAX];
	int pair[2];

	if (argc > 1) {
		CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
		chatter(pair, 10000);
		puts("worked on a small volume");
		return 0;
	}
	make_temp_dir(volume);
	pid_t child = fork();
	if (child == 0) {
		if (!mount_small_volume(volume)) {
			puts("skipped: user namespaces are not available");
			exit(0);
		}
		CHECK(setenv("EEG_DIR", volume, 1) == 0);
		execl("/proc/self/exe", argv[0], "job", (char *)NULL);
		_exit(127);
	}
	int status = wait_status(child);
	CHECK(rmdir(volume) == 0 && status == 0);
	return 0;
}
