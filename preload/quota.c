/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/quota.h"

#include <string.h>

#include "preload/text.h"

#define PATH_BYTES 512

/* Version 1 comes first, since beside it version 2 has no controllers. */
static const struct version {
	const char *line; /* in /proc/self/cgroup, before the path */
	const char *root;
	const char *quota;
	const char *period; /* NULL if it follows the quota */
	const char *throttled;
	unsigned unit_ns;
} versions[] = {
	{ "cpu,cpuacct:", "/sys/fs/cgroup/cpu", "/cpu.cfs_quota_us",
	  "/cpu.cfs_period_us", "throttled_time ", 1 },
	{ ":cpu:", "/sys/fs/cgroup/cpu", "/cpu.cfs_quota_us",
	  "/cpu.cfs_period_us", "throttled_time ", 1 },
	{ "0::", "/sys/fs/cgroup", "/cpu.max", NULL, "throttled_usec ", 1000 },
};

static struct {
	uint32_t is_claimed;
	uint32_t millicpus;
	const struct version *version;
	uint64_t first_throttled_ns;
	char folder[PATH_BYTES];
} cgroup;

static const char *after(const char *text, const char *start)
{
	for (; *text; text++)
		if (eeg_starts_with(text, start))
			return text + strlen(start);
	return NULL;
}

/* The number that follows `label` in a file of the cgroup's, or 0. */
static uint64_t number_in(const char *file, const char *label)
{
	char path[PATH_BYTES + 32], bytes[1024];
	struct eeg_text text = eeg_text_in(path, sizeof(path));
	const char *digits;

	eeg_text_add(&text, cgroup.folder);
	eeg_text_add(&text, file);
	digits = eeg_read_file(path, bytes, sizeof(bytes)) > 0 ?
			 after(bytes, label) :
			 NULL;
	return digits ? eeg_take_digits(&digits, 10) : 0;
}

static uint64_t throttled_ns(void)
{
	return number_in("/cpu.stat", cgroup.version->throttled) *
	       cgroup.version->unit_ns;
}

/* A container may see its own cgroup as the root, whatever the path says. */
static void climb(const struct version *version, const char *path)
{
	struct eeg_text text =
		eeg_text_in(cgroup.folder, sizeof(cgroup.folder));
	const char *end = strchr(path, '\n');
	uint64_t quota, period;

	eeg_text_add(&text, version->root);
	eeg_text_add_part(&text, path, end ? (size_t)(end - path) : 0);
	while (!(quota = number_in(version->quota, "")) &&
	       strlen(cgroup.folder) > strlen(version->root))
		*strrchr(cgroup.folder, '/') = '\0';
	if (!quota)
		return;
	period = version->period ? number_in(version->period, "") :
				   number_in(version->quota, " ");
	cgroup.version = version;
	cgroup.first_throttled_ns = throttled_ns();
	eeg_store(&cgroup.millicpus,
		  (uint32_t)(period ? quota * 1000 / period : 0));
}

static void read_quota(void *result)
{
	struct eeg_quota *quota = result;
	char lines[2048];

	if (!eeg_swap(&cgroup.is_claimed, 1) &&
	    eeg_read_file("/proc/self/cgroup", lines, sizeof(lines)) > 0) {
		for (size_t i = 0; i < EEG_COUNT_OF(versions); i++) {
			const char *path = after(lines, versions[i].line);

			if (!path)
				continue;
			climb(&versions[i], path);
			break;
		}
	}
	quota->millicpus = eeg_load(&cgroup.millicpus);
	if (quota->millicpus)
		quota->throttled_ns =
			eeg_larger(throttled_ns(), cgroup.first_throttled_ns) -
			cgroup.first_throttled_ns;
}

struct eeg_quota eeg_read_quota(struct eeg_writer *writer)
{
	struct eeg_quota quota = { 0 };

	if (!eeg_load(&cgroup.is_claimed) || eeg_load(&cgroup.millicpus))
		eeg_writer_run_inside(writer, read_quota, &quota);
	return quota;
}
