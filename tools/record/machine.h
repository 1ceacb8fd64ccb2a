/* SPDX-License-Identifier: Apache-2.0 */
/* What /proc and the clock say of this machine and its tasks. */
#ifndef EEG_TOOLS_RECORD_MACHINE_H
#define EEG_TOOLS_RECORD_MACHINE_H

#include <stdbool.h>

#include "format/process_file.h"
#include "tools/base/list.h"

typedef EEG_LIST(uint32_t) eeg_numbers;

struct eeg_task_status {
	char name[16];
	char state;
	uint32_t parent_pid;
	uint32_t last_cpu;
	uint64_t start_jiffies;
};

/* Monotonic, as perf events are stamped. */
uint64_t eeg_now_ns(void);

/* A short file, as a string; "" if it cannot be read. Returns whether it had
 * any. */
bool eeg_read_text(char *text, size_t size, const char *path_format, ...)
	__attribute__((format(printf, 3, 4)));

/* False if there is no such task. */
bool eeg_read_status(uint32_t tid, struct eeg_task_status *status);

/* With pid 0, the machine's processes; else that one's threads. The caller
 * frees it. */
eeg_numbers eeg_list_tasks(uint32_t pid);

/* The processors that are online. Likewise. */
eeg_numbers eeg_list_cpus(void);

/* The fields that this machine's processes share. */
void eeg_describe_machine(struct eeg_identity *identity);

#endif
