/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/sys.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>

bool eeg_sandboxed;

void *eeg_map_memory(size_t size)
{
	long address = eeg_sys(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE,
			       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);

	return address < 0 ? NULL : (void *)address;
}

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

uint64_t eeg_resource_limit(int resource)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };

	eeg_sys(SYS_prlimit64, 0, resource, NULL, &limit);
	return limit.rlim_cur;
}

bool eeg_back_off(unsigned *steps)
{
	struct timespec nap = { .tv_nsec = *steps < 100 ? 10000 : 1000000 };

	return ++*steps <= 1000 && eeg_sys(SYS_nanosleep, &nap) != -EPERM;
}
