/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/record/machine.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "preload/settings.h"

eeg_numbers eeg_list_numbers(char *path)
{
	DIR *folder = opendir(path);
	eeg_numbers tasks = { 0 };

	for (const struct dirent *entry; folder && (entry = readdir(folder));)
		if (*entry->d_name >= '0' && *entry->d_name <= '9')
			eeg_list_add(&tasks, (uint32_t)strtoul(entry->d_name,
							       NULL, 10));
	if (folder)
		closedir(folder);
	free(path);
	return tasks;
}

eeg_numbers eeg_list_tasks(uint32_t pid)
{
	return eeg_list_numbers(
		eeg_format(pid ? "/proc/%u/task" : "/proc", pid));
}

eeg_numbers eeg_list_cpus(void)
{
	eeg_numbers cpus = { 0 };
	char ranges[4096];

	if (!eeg_read_text(ranges, sizeof(ranges),
			   "/sys/devices/system/cpu/online"))
		snprintf(ranges, sizeof(ranges), "0-%ld",
			 sysconf(_SC_NPROCESSORS_CONF) - 1);
	for (char *at = ranges; *at >= '0' && *at <= '9'; at += *at == ',') {
		unsigned long first = strtoul(at, &at, 10),
			      last = *at == '-' ? strtoul(at + 1, &at, 10) :
						  first;

		while (first <= last)
			eeg_list_add(&cpus, (uint32_t)first++);
	}
	return cpus;
}

static uint64_t own_namespace(const char *kind)
{
	char *path = eeg_format("/proc/self/ns/%s", kind);
	struct stat info = { 0 };

	stat(path, &info);
	free(path);
	return info.st_ino;
}

void eeg_describe_machine(struct eeg_identity *identity)
{
	struct utsname names = { 0 };

	uname(&names);
	*identity = (struct eeg_identity){
		.pid_namespace = own_namespace("pid"),
		.net_namespace = own_namespace("net"),
		.time_namespace = own_namespace("time"),
		.run_id = eeg_now_ns(),
	};
	snprintf(identity->host, sizeof(identity->host), "%s",
		 *eeg_settings.host ? eeg_settings.host : names.nodename);
	eeg_read_text(identity->boot_id, 37, "/proc/sys/kernel/random/boot_id");
}
