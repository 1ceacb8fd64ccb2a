/* SPDX-License-Identifier: Apache-2.0 */
/* Switching profiling on in every OpenCL queue, and hiding that we did. */
#include <string.h>

#include "hooks/device/opencl.h"
#include "preload/arena.h"
#include "preload/table.h"
#include "preload/text.h"

#define CL_PROFILING_INFO_NOT_AVAILABLE (-7)
#define CL_QUEUE_PROFILING_ENABLE 2
#define CL_QUEUE_ON_DEVICE 4
#define CL_DEVICE_NAME 0x102B
#define CL_QUEUE_PROPERTIES 0x1093
#define CL_QUEUE_PROPERTIES_ARRAY 0x1098
#define CL_EVENT_COMMAND_QUEUE 0x11D0

/* By handle, which a later queue may reuse. */
static struct eeg_table queues = { .value_words = 1 };
static struct eeg_table devices = { .value_words = 1 };
static uint32_t queue_count, device_count;

const struct eeg_opencl_queue *eeg_opencl_queue(uint64_t handle)
{
	const struct eeg_opencl_queue *queue =
		(const void *)eeg_table_get(&queues, handle | 1ULL << 63);

	return queue && queue->device ? queue : NULL;
}

static __attribute__((noinline)) const struct eeg_name *
device_name(const struct eeg_library *library, uint64_t device)
{
	const struct eeg_name *name =
		(const void *)eeg_table_get(&devices, device | 1ULL << 63);
	char text[256];
	size_t used;

	if (name)
		return name;
	eeg_text_numbered(text, sizeof(text), "OpenCL ",
			  eeg_add(&device_count, 1), " ");
	used = strlen(text);
	if (!eeg_opencl_ask(library, EEG_CL_GET_DEVICE_INFO, device,
			    CL_DEVICE_NAME, text + used, sizeof(text) - used))
		text[used - 1] = '\0';
	name = eeg_name_keep(eeg_name_of(text, false));
	eeg_table_put(&devices, device | 1ULL << 63, (uintptr_t)name);
	return name;
}

/* Copies the pairs, and returns the flags in the copy; NULL if there are too
 * many. */
static uint64_t *copy_list(struct eeg_opencl_queue *queue, const uint64_t *list,
			   uint64_t *copy)
{
	uint64_t *flags = NULL;
	uint32_t length = 0;

	for (; list && list[length]; length += 2) {
		if (length + 2 >= EEG_CL_PROPERTIES_MAX)
			return NULL;
		queue->list[length] = copy[length] = list[length];
		queue->list[length + 1] = copy[length + 1] = list[length + 1];
		flags = list[length] == CL_QUEUE_PROPERTIES ?
				&copy[length + 1] :
				flags;
	}
	queue->was_given_list = true;
	queue->list_length = list ? length + 1 : 0;
	if (flags)
		return flags;
	copy[length] = CL_QUEUE_PROPERTIES;
	return &copy[length + 1];
}

static void remember(uint64_t handle, const struct eeg_opencl_queue *queue)
{
	struct eeg_opencl_queue *kept =
		(void *)eeg_table_get(&queues, handle | 1ULL << 63);

	if (!kept)
		kept = eeg_arena_take(sizeof(*kept));
	if (!kept)
		return;
	*kept = *queue;
	eeg_table_put(&queues, handle | 1ULL << 63, (uintptr_t)kept);
}

/* (context, device, flags or a list, status) */
void eeg_opencl_create_queue(struct eeg_device_call *call)
{
	uint64_t *words = call->arguments->words, given = words[2],
		 *flags = &words[2];
	uint64_t copy[EEG_CL_PROPERTIES_MAX + 2] = { 0 };
	struct eeg_opencl_queue queue = { 0 };
	bool has_times;

	if (call->signature->role == EEG_ROLE_CREATE_QUEUE_FROM_LIST)
		flags = copy_list(&queue, (const uint64_t *)given, copy);
	has_times = flags && (*flags & CL_QUEUE_PROFILING_ENABLE);
	if (flags &&
	    !(*flags & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE))) {
		*flags |= CL_QUEUE_PROFILING_ENABLE;
		words[2] = queue.was_given_list ? (uintptr_t)copy : words[2];
		eeg_device_call_run(call);
		has_times = queue.is_forced = call->succeeded;
		words[2] = given;
	}
	if (!queue.is_forced)
		eeg_device_call_run(call);
	if (!call->succeeded)
		return;
	queue.number = eeg_add(&queue_count, 1) + 1;
	queue.device = has_times ? device_name(call->library, words[1]) : NULL;
	remember(call->returned, &queue);
}

static void answer(struct eeg_device_call *call, int status)
{
	call->returned = (uint32_t)status;
	call->outcome.result = status;
}

/* (queue, question, size, answer, the answer's size) */
void eeg_opencl_describe_queue(struct eeg_device_call *call)
{
	uint64_t *words = call->arguments->words, room = words[2];
	const struct eeg_opencl_queue *queue = eeg_opencl_queue(words[0]);
	bool hides = queue && queue->is_forced;
	bool hides_list = hides && queue->was_given_list &&
			  (uint32_t)words[1] == CL_QUEUE_PROPERTIES_ARRAY;
	uint64_t *place = (uint64_t *)words[3];
	size_t size = hides_list ? queue->list_length * sizeof(*place) : 0;

	if (hides_list)
		words[2] = words[3] = 0;
	eeg_device_call_run(call);
	if (!hides || !call->succeeded)
		return;
	if ((uint32_t)words[1] == CL_QUEUE_PROPERTIES && place)
		*place &= ~(uint64_t)CL_QUEUE_PROFILING_ENABLE;
	if (hides_list && words[4])
		*(size_t *)words[4] = size;
	if (hides_list && place && room < size)
		answer(call, EEG_CL_INVALID_VALUE);
	else if (hides_list && place)
		memcpy(place, queue->list, size);
}

/* (event, question, size, answer, the answer's size) */
void eeg_opencl_give_times(struct eeg_device_call *call)
{
	uint64_t *words = call->arguments->words, handle = 0;
	const struct eeg_opencl_queue *queue;

	eeg_opencl_ask(call->library, EEG_CL_GET_EVENT_INFO, words[0],
		       CL_EVENT_COMMAND_QUEUE, &handle, sizeof(handle));
	queue = eeg_opencl_queue(handle);
	if (queue && queue->is_forced)
		words[2] = words[3] = words[4] = 0;
	eeg_device_call_run(call);
	if (queue && queue->is_forced)
		answer(call, CL_PROFILING_INFO_NOT_AVAILABLE);
}
