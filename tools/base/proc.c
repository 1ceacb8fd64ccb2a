/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/base/proc.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "tools/base/files.h"

uint64_t eeg_now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

bool eeg_read_text(char *text, size_t size, const char *path_format, ...)
{
	char path[PATH_MAX];
	va_list arguments;
	int fd;

	va_start(arguments, path_format);
	vsnprintf(path, sizeof(path), path_format, arguments);
	va_end(arguments);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	text[fd < 0 ? 0 : eeg_read_at(fd, text, size - 1, 0)] = '\0';
	if (fd >= 0)
		close(fd);
	return *text;
}

/* As proc(5) numbers them; the name is field 2. 0 if the line is too short. */
static uint64_t field_of(const char *after_name, int number)
{
	while (after_name && number-- > 2)
		after_name = strchr(after_name + 1, ' ');
	return after_name ? strtoull(after_name, NULL, 10) : 0;
}

bool eeg_read_status(uint32_t tid, struct eeg_task_status *status)
{
	const char *name, *field;
	char line[1024];

	eeg_read_text(line, sizeof(line), "/proc/%u/stat", tid);
	name = strchr(line, '(');
	field = strrchr(line, ')');
	if (!name || !field || strlen(field) < strlen(") S 1"))
		return false;
	snprintf(status->name, sizeof(status->name), "%.*s",
		 (int)(field - name - 1), name + 1);
	status->state = field[2];
	status->parent_pid = (uint32_t)field_of(field, 4);
	status->threads = field_of(field, 20);
	status->start_jiffies = field_of(field, 22);
	status->last_cpu = (uint32_t)field_of(field, 39);
	return true;
}

bool eeg_read_schedstat(uint32_t pid, uint32_t tid, uint64_t *running_ns,
			uint64_t *ready_ns)
{
	char line[128], *rest;

	if (!eeg_read_text(line, sizeof(line), "/proc/%u/task/%u/schedstat",
			   pid, tid))
		return false;
	*running_ns = strtoull(line, &rest, 10);
	*ready_ns = strtoull(rest, NULL, 10);
	return true;
}
