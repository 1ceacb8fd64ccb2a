/* SPDX-License-Identifier: Apache-2.0 */
/* What /proc and the clock say at this moment. */
#ifndef EEG_TOOLS_BASE_PROC_H
#define EEG_TOOLS_BASE_PROC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct eeg_task_status {
	char name[16];
	char state;
	uint32_t parent_pid;
	uint32_t last_cpu;
	uint64_t threads;
	uint64_t start_jiffies;
};

/* Monotonic, as perf events are stamped. */
uint64_t eeg_now_ns(void);

/* A short file, as a string; "" if it cannot be read. Returns whether it had
 * any. */
bool eeg_read_text(char *text, size_t size, const char *path_format, ...)
	__attribute__((format(printf, 3, 4)));

/* The time that a thread has run, and has waited for a CPU. */
bool eeg_read_schedstat(uint32_t pid, uint32_t tid, uint64_t *running_ns,
			uint64_t *ready_ns);

/* False if there is no such task. */
bool eeg_read_status(uint32_t tid, struct eeg_task_status *status);

#endif
