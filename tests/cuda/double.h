/* SPDX-License-Identifier: Apache-2.0 */
/* What the doubles of the CUDA driver, of CUPTI and of NCCL tell each other. */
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
	int64_t end_ns;
};

struct double_listener {
	void (*on_call)(uint32_t correlation);
	void (*on_work)(const struct double_work *work);
};

void double_listen(const struct double_listener *listener);

/* The next kernel puts its start at starts[rank], and runs on until all `size`
 * of them are set. Its stream must be waited for before it is used again. */
void double_meet(volatile int64_t *starts, int rank, int size);

#endif
