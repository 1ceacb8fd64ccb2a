/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/top/usage.h"

#include <stdlib.h>
#include <time.h>

#include "tools/base/proc.h"

enum reading {
	THREAD_CPU,
	THREAD_RUN_QUEUE,
	PROCESS_CPU
};

void eeg_meter_turn(struct eeg_meter *meter)
{
	uint64_t now_ns = eeg_now_ns();

	eeg_map_free(&meter->before);
	meter->before = meter->now;
	meter->now = (struct eeg_map){ 0 };
	meter->interval_ns = (int64_t)(now_ns - meter->turned_ns);
	meter->turned_ns = now_ns;
}

static double share_since(struct eeg_meter *meter, uint32_t id,
			  enum reading reading, uint64_t total_ns)
{
	uint64_t key = (uint64_t)reading << 32 | id,
		 before = eeg_map_get(&meter->before, key);

	eeg_map_put(&meter->now, key, ++total_ns);
	return before && before <= total_ns ?
		       (double)(total_ns - before) /
			       (double)meter->interval_ns :
		       -1;
}

struct eeg_usage eeg_thread_usage(struct eeg_meter *meter, uint32_t pid,
				  uint32_t tid)
{
	struct eeg_usage usage = { -1, -1 };
	uint64_t running_ns, ready_ns;

	if (eeg_read_schedstat(pid, tid, &running_ns, &ready_ns)) {
		usage.cpu = share_since(meter, tid, THREAD_CPU, running_ns);
		usage.run_queue =
			share_since(meter, tid, THREAD_RUN_QUEUE, ready_ns);
	}
	return usage;
}

double eeg_process_cpu(struct eeg_meter *meter, uint32_t pid)
{
	struct timespec used;
	clockid_t clock;

	if (clock_getcpuclockid((pid_t)pid, &clock) ||
	    clock_gettime(clock, &used))
		return -1;
	return share_since(meter, pid, PROCESS_CPU,
			   (uint64_t)used.tv_sec * 1000000000 +
				   (uint64_t)used.tv_nsec);
}

void eeg_meter_free(struct eeg_meter *meter)
{
	eeg_map_free(&meter->before);
	eeg_map_free(&meter->now);
}
