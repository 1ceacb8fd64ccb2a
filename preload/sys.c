/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/sys.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>

#include "preload/text.h"

bool eeg_sandboxed;
bool eeg_signals_forbidden;
bool eeg_options_forbidden;

bool eeg_is_readable(uintptr_t address)
{
	/* The kernel copies the set in before it rejects the operation. */
	return address && eeg_sys(SYS_rt_sigprocmask, -1, address, NULL,
				  sizeof(uint64_t)) == -EINVAL;
}

long eeg_read_file(const char *path, void *buffer, size_t size)
{
	long fd = eeg_sys(SYS_openat, AT_FDCWD, path,
			  O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	long got = fd;

	if (fd >= 0) {
		got = eeg_sys(SYS_read, fd, buffer, size - 1);
		eeg_sys(SYS_close, fd);
	}
	((char *)buffer)[got > 0 ? got : 0] = '\0';
	return got;
}

bool eeg_read_link(const char *path, char *buffer, size_t size)
{
	long got = eeg_sys(SYS_readlinkat, AT_FDCWD, path, buffer, size - 1);

	buffer[got > 0 ? got : 0] = '\0';
	return got > 0;
}

uint64_t eeg_inode_of(const char *path)
{
	struct stat info = { 0 };

	return eeg_sys(SYS_newfstatat, AT_FDCWD, path, &info) ? 0 : info.st_ino;
}

long eeg_open_plain(long folder, const char *path, int flags, struct stat *info)
{
	long fd = eeg_sys(SYS_newfstatat, folder, path, info,
			  AT_SYMLINK_NOFOLLOW);

	/* Before opening, since opening a device or a FIFO has effects. */
	if (!fd && !S_ISREG(info->st_mode))
		return -EINVAL;
	if (fd && !(flags & O_CREAT))
		return fd;
	fd = eeg_sys(SYS_openat, folder, path,
		     flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY,
		     0600);
	if (fd < 0 || (!eeg_sys(SYS_fstat, fd, info) && S_ISREG(info->st_mode)))
		return fd;
	eeg_sys(SYS_close, fd);
	return -EINVAL;
}

long eeg_write_new_file(const char *path, int mode, const void *bytes,
			size_t size)
{
	long fd, written;

	if (size > eeg_resource_limit(RLIMIT_FSIZE))
		return -EFBIG;
	fd = eeg_sys(SYS_openat, AT_FDCWD, path,
		     O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	if (fd < 0)
		return fd;
	eeg_sys(SYS_fchmod, fd, mode); /* whatever the umask */
	written = eeg_sys(SYS_write, fd, bytes, size);
	eeg_sys(SYS_close, fd);
	if (written == (long)size)
		return 0;
	eeg_sys(SYS_unlinkat, AT_FDCWD, path);
	return written < 0 ? written : -ENOSPC;
}

bool eeg_read_status_of(uint32_t pid, struct eeg_status *status)
{
	char path[32] = "/proc/self/stat", line[768];
	const char *field;

	if (pid)
		eeg_text_numbered(path, sizeof(path), "/proc/", pid, "/stat");
	*status = (struct eeg_status){ 0 };
	eeg_read_file(path, line, sizeof(line));
	/* The name, field 2, may hold anything. */
	field = strrchr(line, ')');
	for (int i = 3; field && (field = strchr(field, ' ')) && i <= 22; i++) {
		field++;
		if (i == 3)
			status->state = *field;
		if (i == 20)
			status->threads = eeg_take_digits(&field, 10);
		if (i == 22)
			status->start_jiffies = eeg_take_digits(&field, 10);
	}
	return status->state;
}

uint64_t eeg_resource_limit(int resource)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };

	eeg_sys(SYS_prlimit64, 0, resource, NULL, &limit);
	return limit.rlim_cur;
}

bool eeg_back_off(unsigned *steps)
{
	struct timespec pause = { .tv_nsec = *steps < 100 ? 10000 : 1000000 };
	uint32_t never = 0;

	/* nanosleep() would spoil the restart of a sleep that eeg-record has
	 * borrowed the thread from. */
	return ++*steps <= 1000 &&
	       eeg_sys(SYS_futex, &never, FUTEX_WAIT_PRIVATE, 0, &pause) !=
		       -EPERM;
}
