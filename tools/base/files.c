/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/base/memory.h"

size_t eeg_read_at(int fd, void *buffer, size_t size, uint64_t offset)
{
	size_t done = 0;

	while (done < size) {
		ssize_t got = pread(fd, (char *)buffer + done, size - done,
				    (off_t)(offset + done));

		if (got > 0)
			done += (size_t)got;
		else if (!got || errno != EINTR)
			break;
	}
	return done;
}

bool eeg_write_all(int fd, const void *bytes, size_t size)
{
	size_t done = 0;

	while (done < size) {
		ssize_t put =
			write(fd, (const char *)bytes + done, size - done);

		if (put >= 0)
			done += (size_t)put;
		else if (errno != EINTR)
			return false;
	}
	return true;
}

bool eeg_write_at(int fd, const void *bytes, size_t size, uint64_t offset)
{
	size_t done = 0;

	while (done < size) {
		ssize_t put = pwrite(fd, (const char *)bytes + done,
				     size - done, (off_t)(offset + done));

		if (put >= 0)
			done += (size_t)put;
		else if (errno != EINTR)
			return false;
	}
	return true;
}

int eeg_open_regular(const char *path)
{
	struct stat info;

	/* Before opening, since opening a device can have effects. */
	if (stat(path, &info))
		return -1;
	if (!S_ISREG(info.st_mode)) {
		errno = EINVAL;
		return -1;
	}
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

const char *eeg_scratch_folder(void)
{
	const char *folder = getenv("TMPDIR");

	return folder && *folder ? folder : "/tmp";
}

int eeg_open_scratch(void)
{
	char *path = eeg_format("%s/eeg-XXXXXX", eeg_scratch_folder());
	int fd = mkostemp(path, O_CLOEXEC), error = errno;

	if (fd >= 0)
		unlink(path);
	free(path);
	errno = error;
	return fd;
}

char *eeg_beside_program(const char *name)
{
	char own[PATH_MAX] = "", *slash;

	if (readlink("/proc/self/exe", own, sizeof(own) - 1) < 0 ||
	    strchr(own, '\n'))
		*own = '\0';
	slash = strrchr(own, '/');
	return eeg_format("%.*s/%s", slash ? (int)(slash - own) : 0, own, name);
}
