/* SPDX-License-Identifier: Apache-2.0 */
/* Finding the accelerator libraries that a program loads, and wrapping them. */
#ifndef EEG_HOOKS_DEVICE_LIBRARIES_H
#define EEG_HOOKS_DEVICE_LIBRARIES_H

#include "hooks/device/signature.h"
#include "preload/binding.h"
#include "preload/elf_image.h"

#define EEG_HELPERS_MAX 8

struct eeg_device_call;

/* A kind of library. */
struct eeg_api {
	const char *file; /* how its name starts */
	uint32_t family;
	const struct eeg_signatures *exports;
	/* Its signatures change with the major version; these are known. */
	uint16_t oldest_major, newest_major;
	uint64_t (*handle)(struct eeg_device_call *call);
	/* Exports that the hooks call themselves. */
	const char *helpers[EEG_HELPERS_MAX];
};

extern const struct eeg_api eeg_cuda_driver, eeg_cuda_runtime, eeg_nccl,
	eeg_opencl;

struct eeg_library {
	const struct eeg_api *api;
	uintptr_t start, end;
	unsigned major;
	void *helpers[EEG_HELPERS_MAX]; /* the real ones, or NULL */
};

void eeg_device_libraries_notice_unload(void);

/* A survey calls this for each new library. */
void eeg_examine_device_library(const struct dl_phdr_info *info,
				const char *name, bool all_relocated);

/* A stand-in for one of its functions, or else the function. */
void *eeg_wrap_device_function(const struct eeg_library *library,
			       const struct eeg_signature *signature,
			       void *function);

#endif
