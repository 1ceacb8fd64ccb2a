/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Reading TensorFlow's kernels without its headers. Where each field lies is
 * found from the first op, by looking for what TensorFlow says of it.
 */
#ifndef EEG_HOOKS_WORK_TF_KERNEL_H
#define EEG_HOOKS_WORK_TF_KERNEL_H

#include "preload/elf_image.h"
#include "preload/names.h"

/* A std::string of libstdc++. */
struct eeg_std_string {
	const char *text;
	size_t length;
	size_t capacity;
	size_t rest;
};

struct eeg_tf_op {
	struct eeg_name name, type, device;
	uint64_t step;
	unsigned call;
	uint64_t key;
};

/* False if the library lacks a function that we call. */
bool eeg_tf_find_helpers(const struct eeg_elf_image *framework);

/* Its names borrow from the kernel. False, with a notice, if it cannot be read.
 */
bool eeg_tf_read_op(struct eeg_tf_op *op, const void *device,
		    const void *kernel, const void *context, bool is_async);

#endif
