/* SPDX-License-Identifier: Apache-2.0 */
/* The CPU quota of the process's cgroup, or of the nearest above it that has
 * one. */
#ifndef EEG_PRELOAD_QUOTA_H
#define EEG_PRELOAD_QUOTA_H

#include "preload/writer.h"

struct eeg_quota {
	uint32_t millicpus;    /* 0 if there is none */
	uint64_t throttled_ns; /* since it was first asked for */
};

/* The writer is busy. The cgroup is looked for only once. */
struct eeg_quota eeg_read_quota(struct eeg_writer *writer);

#endif
