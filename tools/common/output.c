/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/common/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/process_file.h"
#include "tools/base/files.h"
#include "tools/common/command.h"

static bool fail(const struct eeg_output *output, const char *why)
{
	eeg_warn("%s: %s", output->name, why);
	return false;
}

static bool is_among(const struct stat *file, const eeg_inputs *inputs)
{
	struct stat info;

	eeg_for_each(input, inputs) {
		if (input->archive_device == file->st_dev &&
		    input->archive_inode == file->st_ino)
			return true;
		if (input->file.reopenable && !stat(input->file.name, &info) &&
		    info.st_dev == file->st_dev && info.st_ino == file->st_ino)
			return true;
	}
	return false;
}

static bool is_process_file(const char *path)
{
	int fd = eeg_open_regular(path);
	char magic[8] = "";

	if (fd < 0)
		return false;
	eeg_read_at(fd, magic, sizeof(magic), 0);
	close(fd);
	return !memcmp(magic, EEG_PROCESS_MAGIC, sizeof(magic));
}

/* Without a name, the file vanishes however we end. Not all file systems can.
 */
static int open_beside(struct eeg_output *output)
{
	const char *slash = strrchr(output->path, '/');
	char *folder =
		eeg_format("%.*s.", slash ? (int)(slash + 1 - output->path) : 0,
			   output->path);
	int fd = access("/proc/self/fd", F_OK) ?
			 -1 :
			 open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);

	if (fd < 0) {
		output->temporary = eeg_format("%s/.eeg-output-XXXXXX", folder);
		fd = mkostemp(output->temporary, O_CLOEXEC);
	}
	free(folder);
	return fd;
}

bool eeg_output_open(struct eeg_output *output, const char *name,
		     const eeg_inputs *inputs)
{
	bool to_stdout = !strcmp(name, "-");
	struct stat info;
	bool exists =
		!(to_stdout ? fstat(STDOUT_FILENO, &info) : stat(name, &info));

	*output = (struct eeg_output){ .name = name, .fd = -1 };
	if (exists && is_among(&info, inputs))
		return fail(
			output,
			"is one of the inputs, and will not be overwritten");
	if (exists && is_process_file(name))
		return fail(output, "is a process's own trace, and will not be "
				    "overwritten");
	if (to_stdout && isatty(STDOUT_FILENO))
		return fail(output, "will not write such a file to a terminal");
	if (to_stdout) {
		output->fd = dup(STDOUT_FILENO);
	} else if (exists && !S_ISREG(info.st_mode)) {
		output->fd = open(name, O_WRONLY | O_CLOEXEC);
	} else {
		output->path = exists ? realpath(name, NULL) : NULL;
		if (!output->path)
			output->path = eeg_format("%s", name);
		output->fd = open_beside(output);
	}
	return output->fd >= 0 || fail(output, strerror(errno));
}

static bool give_name(struct eeg_output *output)
{
	const char *slash = strrchr(output->path, '/');
	char link[64];

	if (!output->temporary) {
		output->temporary =
			eeg_format("%.*s.eeg-output-%d",
				   slash ? (int)(slash + 1 - output->path) : 0,
				   output->path, getpid());
		snprintf(link, sizeof(link), "/proc/self/fd/%d", output->fd);
		unlink(output->temporary);
		if (linkat(AT_FDCWD, link, AT_FDCWD, output->temporary,
			   AT_SYMLINK_FOLLOW))
			return false;
	}
	return !rename(output->temporary, output->path);
}

bool eeg_output_commit(struct eeg_output *output, bool written)
{
	return (written &&
		(!output->path || (!fsync(output->fd) && give_name(output)))) ||
	       fail(output, strerror(errno));
}

void eeg_output_close(struct eeg_output *output)
{
	if (output->temporary && output->fd >= 0)
		unlink(output->temporary);
	if (output->fd >= 0)
		close(output->fd);
	free(output->temporary);
	free(output->path);
}
