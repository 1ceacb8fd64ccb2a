/* SPDX-License-Identifier: Apache-2.0 */
/* What the doubles of the CUDA driver and of CUPTI tell each other. */
#ifndef EEG_TESTS_CUDA_DOUBLE_H
#define EEG_TESTS_CUDA_DOUBLE_H

#include <stddef.h>
#include <stdint.h>

/* Every kernel and transfer takes this long. */
#define DOUBLE_WORK_NS 20000000

struct double_work {
	const char *kernel; /* NULL for a transfer */
	unsigned grid[3];
	size_t bytes;
	int copy_kind; /* CUPTI's; 0 for a fill */
	uint32_t stream;
	uint32_t correlation;
	int64_t start_ns; /* monotonic */
};

struct double_listener {
	void (*on_call)(uint32_t correlation);
	void (*on_work)(const struct double_work *work);
};

void double_listen(const struct double_listener *listener);

#endif
