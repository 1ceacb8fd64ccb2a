/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/import/stubs.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "tools/base/files.h"

bool eeg_is_stub(const struct eeg_input_file *file)
{
	return !fnmatch("*" EEG_STUB_SUFFIX, file->name, 0);
}

/* By name, since an empty stub has nothing else. */
static bool is_stub_of(const struct eeg_trace *trace, const char *name,
		       const struct eeg_process *process)
{
	struct eeg_identity identity = { .pid_namespace =
						 process->pid_namespace,
					 .start_jiffies =
						 process->start_jiffies };
	char own[80];

	if (strtoull(name, NULL, 10) != process->pid)
		return false;
	snprintf(identity.boot_id, sizeof(identity.boot_id), "%s",
		 eeg_string(trace, trace->hosts.rows[process->host].boot_id));
	snprintf(own, sizeof(own),
		 "%" PRIu64 "-%" PRIx32 "-%" PRIu64 EEG_STUB_SUFFIX,
		 process->pid, eeg_name_hash(&identity), process->exec_count);
	return !strcmp(name, own);
}

bool eeg_join_stub(struct eeg_trace *trace, struct eeg_input_file *file)
{
	uint32_t reason = EEG_STOP_DISK_FULL;

	eeg_read_at(eeg_input_fd(file), &reason, sizeof(reason),
		    offsetof(struct eeg_process_header, stop_reason));
	eeg_for_each_row(process, &trace->processes) {
		if (!is_stub_of(trace, basename(file->name), process))
			continue;
		if (reason != EEG_STOP_MOVED && !process->stop_reason) {
			process->stop_reason = reason;
			process->stop_ns = process->end_ns;
		}
		return true;
	}
	return false;
}
