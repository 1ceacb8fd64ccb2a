/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What the hooks know of an accelerator library's function. The rows in
 * hooks/device/signatures/ are made from the vendors' headers by
 * tools/signatures/. They hold no pointer, and so cost the loader nothing.
 */
#ifndef EEG_HOOKS_DEVICE_SIGNATURE_H
#define EEG_HOOKS_DEVICE_SIGNATURE_H

#include "format/attributes.h"
#include "format/calls.h"

/* A value among a call's argument words, or in memory that one points to. */
struct eeg_operand {
	uint8_t width; /* 0 if the function has no such value */
	uint8_t word;
	uint8_t offset; /* in bytes */
	bool is_indirect;
};

#define ARG(word, offset, width)           \
	{                                  \
		width, word, offset, false \
	}
#define FIELD(word, offset, width)        \
	{                                 \
		width, word, offset, true \
	}

enum eeg_role {
	EEG_ROLE_NONE,
	EEG_ROLE_BATCH,	   /* size[0] is the first of `count` sizes */
	EEG_ROLE_EXTENT,   /* in elements, if `source` or `target` is set */
	EEG_ROLE_REGISTER, /* `text` names `kernel` while that is loaded */
	EEG_ROLE_NAME,	   /* `text` names `out` */
	EEG_ROLE_ALIAS,	   /* `out` is another handle for `kernel` */
	EEG_ROLE_LOOK_UP,
	EEG_ROLE_START,
	EEG_ROLE_TEAR_DOWN,
	/* NCCL's, which hooks/device/nccl.c reads by their places. */
	EEG_ROLE_JOIN,
	EEG_ROLE_JOIN_BY_IDS,
	EEG_ROLE_SPLIT,
	EEG_ROLE_LEAVE,
	EEG_ROLE_CREATE_QUEUE,
	EEG_ROLE_CREATE_QUEUE_FROM_LIST,
	EEG_ROLE_QUEUE_INFO,
	EEG_ROLE_PROFILING_INFO,
};

struct eeg_signature {
	char name[72];
	/*
	 * For an export, the only major version that has it so, or 0. For
	 * cuGetProcAddress(), the version from which the name means it.
	 */
	uint16_t version;
	uint8_t stack_words;
	uint8_t call; /* 0: it is not recorded */
	uint8_t role;
	uint8_t direction;
	uint8_t unit; /* bytes for each of the product of the sizes, if not 1 */
	bool per_thread;    /* stream 0 is the thread's own */
	bool returns_other; /* than a status */
	struct eeg_operand queue, event, object, kernel, text;
	struct eeg_operand out;	   /* a handle that the call gives */
	struct eeg_operand status; /* where it stores one */
	struct eeg_operand blocking, count;
	struct eeg_operand size[3], grid[3], block[3];
	struct eeg_operand copy_kind, source, target; /* CUDA's enumerations */
	struct eeg_operand data_type, peer, root;     /* NCCL's */
};

struct eeg_signatures {
	const struct eeg_signature
		*rows; /* in order of name, then of version */
	size_t count;
};

extern const struct eeg_signatures eeg_driver_exports, eeg_driver_look_ups,
	eeg_runtime_exports, eeg_nccl_exports, eeg_opencl_exports;

/* The driver's version that the tables were made for. */
extern const int eeg_driver_version;

/* The rows of this name; there may be none. */
struct eeg_signatures eeg_signatures_named(const struct eeg_signatures *all,
					   const char *name);

#endif
