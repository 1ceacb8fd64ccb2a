/* SPDX-License-Identifier: Apache-2.0 */
/* Recording one call of an accelerator library, as its signature describes it.
 */
#ifndef EEG_HOOKS_DEVICE_CALL_H
#define EEG_HOOKS_DEVICE_CALL_H

#include "hooks/device/libraries.h"
#include "preload/call.h"

/* A rank's place in an NCCL communicator. */
struct eeg_membership {
	uint64_t identity;
	uint64_t sequence; /* of its latest collective, from 1 */
	uint32_t rank;
	uint32_t size; /* 0 if it is not known */
};

struct eeg_device_call {
	const struct eeg_binding *binding;
	const struct eeg_signature *signature;
	const struct eeg_library *library;
	struct eeg_arguments *arguments;
	const uintptr_t *frame;
	bool is_recorded;
	bool succeeded;
	uint64_t returned;
	struct eeg_call record;
	struct eeg_outcome outcome;
	/* What the library's own hooks add before the end. */
	const struct eeg_name *kernel;
	const struct eeg_membership *membership;
	uint64_t event;
};

EEG_INLINE void eeg_device_call_init(struct eeg_device_call *call,
				     const struct eeg_binding *binding,
				     struct eeg_arguments *arguments,
				     const uintptr_t *frame)
{
	call->binding = binding;
	call->signature = binding->signature;
	call->library = binding->library;
	call->arguments = arguments;
	call->frame = frame;
	call->is_recorded = call->succeeded = false;
	call->kernel = NULL;
	call->membership = NULL;
	call->outcome = (struct eeg_outcome){ 0 };
	call->event = 0;
}

EEG_INLINE uint64_t eeg_read_value(uintptr_t address, unsigned width)
{
	return width == sizeof(uint32_t) ? *(const uint32_t *)address :
					   *(const uint64_t *)address;
}

/* 0 if it is in memory that the call has not vouched for. */
uint64_t eeg_indirect_value(const struct eeg_device_call *call,
			    struct eeg_operand operand);

/* 0 if there is none. */
EEG_INLINE uint64_t eeg_operand_value(const struct eeg_device_call *call,
				      struct eeg_operand operand)
{
	if (!operand.width)
		return 0;
	if (operand.is_indirect)
		return eeg_indirect_value(call, operand);
	return eeg_read_value((uintptr_t)&call->arguments->words[operand.word] +
				      operand.offset,
			      operand.width);
}

/* These three go in order. Only the second is needed for the program's sake. */
void eeg_device_call_begin(struct eeg_device_call *call);
void eeg_device_call_run(struct eeg_device_call *call);
uint64_t eeg_device_call_end(struct eeg_device_call *call);

/* After it has run. */
uint64_t eeg_device_call_bytes(const struct eeg_device_call *call);
enum eeg_direction
eeg_device_call_direction(const struct eeg_device_call *call);

#endif
