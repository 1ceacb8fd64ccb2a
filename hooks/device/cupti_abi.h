/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The little of CUPTI that the hooks use. Its records grow from release to
 * release, but keep these leading fields. tests/cuda/layouts.c compares all
 * this with the real headers.
 */
#ifndef EEG_HOOKS_DEVICE_CUPTI_ABI_H
#define EEG_HOOKS_DEVICE_CUPTI_ABI_H

#include <stdint.h>

enum {
	EEG_CUPTI_COPY = 1,
	EEG_CUPTI_FILL = 2,
	EEG_CUPTI_KERNEL = 10, /* the kind that does not serialise kernels */
	EEG_CUPTI_PEER_COPY = 22,
};

#define EEG_CUPTI_DRIVER_DOMAIN 1
#define EEG_CUPTI_FLUSH_FORCED 1

struct eeg_cupti_kernel {
	uint32_t kind;
	uint32_t unused1[3];
	uint64_t start;
	uint64_t end;
	uint64_t unused2;
	uint32_t device;
	uint32_t unused3;
	uint32_t stream;
	uint32_t grid[3];
	uint32_t block[3];
	uint32_t unused4[4];
	uint32_t correlation;
	uint64_t unused5;
	const char *name;
};

/* A fill has no copy_kind. */
struct eeg_cupti_transfer {
	uint32_t kind;
	uint8_t copy_kind;
	uint64_t bytes;
	uint64_t start;
	uint64_t end;
	uint32_t device;
	uint32_t unused1;
	uint32_t stream;
	uint32_t correlation;
	uint32_t unused2[3];
	uint32_t peer_correlation;
};

struct eeg_cupti_callback {
	uint64_t unused[8];
	uint32_t correlation;
};

#endif
