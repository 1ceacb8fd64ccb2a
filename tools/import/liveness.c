/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/import/liveness.h"

#include <string.h>
#include <sys/stat.h>

#include "tools/base/files.h"
#include "tools/base/proc.h"

bool eeg_is_of_this_boot(const struct eeg_identity *process)
{
	static char boot_id[37];

	if (!*boot_id)
		eeg_read_text(boot_id, sizeof(boot_id),
			      "/proc/sys/kernel/random/boot_id");
	return !strncmp(boot_id, process->boot_id, sizeof(boot_id));
}

bool eeg_shares_our_clock(const struct eeg_identity *process)
{
	struct stat namespace = { 0 };

	stat("/proc/self/ns/time", &namespace);
	return eeg_is_of_this_boot(process) &&
	       namespace.st_ino == process->time_namespace;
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
	struct eeg_task_status status;

	/* A zombie leader may still have threads. */
	return eeg_is_visible(process) &&
	       eeg_read_status(process->pid, &status) &&
	       (status.state != 'Z' || status.threads > 1) &&
	       status.start_jiffies == process->start_jiffies;
}

bool eeg_file_is_live(struct eeg_input_file *file)
{
	struct eeg_process_header header = { 0 };

	eeg_read_at(eeg_input_fd(file), &header, sizeof(header), 0);
	return header.ending != EEG_ENDING_EXEC &&
	       eeg_is_running(&header.identity);
}

uint64_t eeg_ticks_now(const struct eeg_process_header *header)
{
#ifdef __x86_64__
	if (!(header->remarks & EEG_REMARK_NO_TSC))
		return __builtin_ia32_rdtsc();
#endif
	(void)header;
	return eeg_now_ns();
}
