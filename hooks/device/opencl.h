/* SPDX-License-Identifier: Apache-2.0 */
/* What the OpenCL hooks share. The numbers are those of CL/cl.h. */
#ifndef EEG_HOOKS_DEVICE_OPENCL_H
#define EEG_HOOKS_DEVICE_OPENCL_H

#include "hooks/device/call.h"

enum eeg_opencl_helper {
	EEG_CL_SET_EVENT_CALLBACK,
	EEG_CL_RELEASE_EVENT,
	EEG_CL_GET_PROFILING_INFO,
	EEG_CL_GET_EVENT_INFO,
	EEG_CL_GET_KERNEL_INFO,
	EEG_CL_GET_DEVICE_INFO,
};

#define EEG_CL_INVALID_VALUE (-30)

/* All of its clGet...Info functions are alike. */
static inline bool eeg_opencl_ask(const struct eeg_library *library,
				  enum eeg_opencl_helper helper,
				  uint64_t object, uint32_t question,
				  void *answer, size_t size)
{
	int (*ask)(uint64_t, uint32_t, size_t, void *, size_t *) =
		library->helpers[helper];

	return ask && !ask(object, question, size, answer, NULL);
}

#define EEG_CL_PROPERTIES_MAX 16

/* A queue whose commands carry their times. */
struct eeg_opencl_queue {
	const struct eeg_name *device; /* NULL if it is not one after all */
	uint32_t number;
	bool is_forced; /* the program did not ask for them, and must not see
			   them */
	bool was_given_list;
	uint32_t list_length;
	uint64_t list[EEG_CL_PROPERTIES_MAX]; /* as the program gave it */
};

/* NULL if its commands have no times. */
const struct eeg_opencl_queue *eeg_opencl_queue(uint64_t handle);

/* Each stands in for eeg_device_call_run(). */
void eeg_opencl_create_queue(struct eeg_device_call *call);
void eeg_opencl_describe_queue(struct eeg_device_call *call);
void eeg_opencl_give_times(struct eeg_device_call *call);

#endif
