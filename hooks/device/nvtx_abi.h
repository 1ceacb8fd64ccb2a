/* SPDX-License-Identifier: Apache-2.0 */
/* The little of NVTX that the hooks use; tests/cuda/layouts.c checks it. */
#ifndef EEG_HOOKS_DEVICE_NVTX_ABI_H
#define EEG_HOOKS_DEVICE_NVTX_ABI_H

#include <stddef.h>
#include <stdint.h>

#define EEG_NVTX_CALLBACKS 1
#define EEG_NVTX_CORE 1
#define EEG_NVTX_DOMAINS 5
/* What pushing and popping return when no tool is listening. */
#define EEG_NVTX_NO_LEVEL (-2)

/* Places in the table of core functions... */
enum {
	EEG_NVTX_MARK = 1,
	EEG_NVTX_START = 4,
	EEG_NVTX_END = 7,
	EEG_NVTX_PUSH = 8,
	EEG_NVTX_POP = 11,
	/* ...where the forms for char and wchar_t follow that for attributes.
	 */
	EEG_NVTX_NARROW = 1,
	EEG_NVTX_WIDE = 2,
};

/* And in that of the functions with domains. */
enum {
	EEG_NVTX_DOMAIN_MARK = 1,
	EEG_NVTX_DOMAIN_START = 2,
	EEG_NVTX_DOMAIN_END = 3,
	EEG_NVTX_DOMAIN_PUSH = 4,
	EEG_NVTX_DOMAIN_POP = 5,
	EEG_NVTX_REGISTER_NARROW = 10,
	EEG_NVTX_REGISTER_WIDE = 11,
	EEG_NVTX_CREATE_NARROW = 12,
	EEG_NVTX_CREATE_WIDE = 13,
};

/* A message is EEG_NVTX_NARROW, EEG_NVTX_WIDE, or this. */
#define EEG_NVTX_REGISTERED 3

struct eeg_nvtx_attributes {
	uint16_t version;
	uint16_t size;
	uint32_t unused[7];
	int32_t message_type;
	const void *message;
};

struct eeg_nvtx_callbacks {
	size_t size;
	int (*get_table)(int module, void ****table, unsigned *last);
};

#endif
