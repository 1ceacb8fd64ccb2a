/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/trace/input/liveness.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "tools/base/files.h"

static void read_text(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	text[fd < 0 ? 0 : eeg_read_at(fd, text, size - 1, 0)] = '\0';
	if (fd >= 0)
		close(fd);
}

bool eeg_is_of_this_boot(const struct eeg_identity *process)
{
	static char boot_id[37];

	if (!*boot_id)
		read_text("/proc/sys/kernel/random/boot_id", boot_id,
			  sizeof(boot_id));
	return !strncmp(boot_id, process->boot_id, sizeof(boot_id));
}

bool eeg_is_visible(const struct eeg_identity *process)
{
	static struct stat namespace;

	if (!namespace.st_ino)
		stat("/proc/self/ns/pid", &namespace);
	return eeg_is_of_this_boot(process) &&
	       namespace.st_ino == process->pid_namespace;
}

bool eeg_is_running(const struct eeg_identity *process)
{
	char path[64], line[1024];
	const char *field;

	if (!eeg_is_visible(process))
		return false;
	snprintf(path, sizeof(path), "/proc/%u/stat", process->pid);
	read_text(path, line, sizeof(line));
	field = strrchr(line, ')');
	if (!field)
		return false;
	/* A zombie leader may still have threads, which field 20 counts. */
	bool zombie = !strncmp(field, ") Z", strlen(") Z"));

	for (int number = 3; number <= 22; number++) {
		field = strchr(field + 1, ' ');
		if (!field ||
		    (number == 20 && zombie && strtol(field, NULL, 10) <= 1))
			return false;
	}
	return strtoull(field, NULL, 10) == process->start_jiffies;
}

uint64_t eeg_ticks_now(const struct eeg_process_header *header)
{
	struct timespec now;

#ifdef __x86_64__
	if (!(header->remarks & EEG_REMARK_NO_TSC))
		return __builtin_ia32_rdtsc();
#endif
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
