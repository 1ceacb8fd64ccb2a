/* SPDX-License-Identifier: Apache-2.0 */
/* Waits for io_uring's completions. The operations themselves are not seen. */
#ifndef EEG_HOOKS_RINGS_H
#define EEG_HOOKS_RINGS_H

#include "preload/call.h"
#include "preload/elf_image.h"

struct eeg_ring_wait {
	struct eeg_call call;
	uint64_t timer_left_ns;
	bool is_recorded;
};

void eeg_begin_ring_wait(struct eeg_ring_wait *wait, const uintptr_t *frame);
void eeg_end_ring_wait(const struct eeg_ring_wait *wait, int64_t result);

/* liburing makes its system calls inline. */
void eeg_liburing_examine(const struct eeg_elf_image *image, const char *path);

#endif
