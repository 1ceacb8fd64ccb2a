/* SPDX-License-Identifier: Apache-2.0 */
/* OpenCL's calls, and its commands' times, which come in a callback. */
#include "hooks/device/opencl.h"

#include "preload/arena.h"
#include "preload/device.h"

#define CL_COMPLETE 0
#define CL_KERNEL_FUNCTION_NAME 0x1190
#define CL_PROFILING_COMMAND_QUEUED 0x1280
#define CL_PROFILING_COMMAND_START 0x1282
#define CL_PROFILING_COMMAND_END 0x1283

/* About 50 ms of eeg_back_off(). */
#define EXIT_STEPS 150

struct command {
	uint64_t launch;
	uint64_t launch_ticks;
	uint64_t bytes;
	const struct eeg_library *library;
	const struct eeg_name *kernel; /* NULL for a transfer */
	const struct eeg_name *device;
	uint32_t queue;
	enum eeg_direction direction;
};

static struct eeg_pool commands = { .item_size = sizeof(struct command),
				    .capacity = 1 << 20 };
static uint64_t launches;
static uint32_t pending, pending_generation;

static void record_command(const struct command *command, uint64_t event)
{
	struct eeg_name transfer =
		eeg_name_of(eeg_direction_name(command->direction), false);
	struct eeg_device_record record = { .queue = command->queue,
					    .launch = command->launch,
					    .launch_ticks =
						    command->launch_ticks };
	uint8_t details[2 * EEG_ATTRIBUTE_MAX], *end = details;
	uint64_t end_ns = 0;

#define ASK(question, answer)                                              \
	eeg_opencl_ask(command->library, EEG_CL_GET_PROFILING_INFO, event, \
		       question, &(answer), sizeof(answer))
	if (!ASK(CL_PROFILING_COMMAND_QUEUED, record.queued_ns) ||
	    !ASK(CL_PROFILING_COMMAND_START, record.start_ns) ||
	    !ASK(CL_PROFILING_COMMAND_END, end_ns) || !record.queued_ns ||
	    record.start_ns < record.queued_ns || end_ns < record.start_ns)
		return;
	if (command->bytes)
		end = eeg_put_attribute(end, EEG_ATTRIBUTE_bytes,
					command->bytes);
	if (command->direction)
		end = eeg_put_attribute(end, EEG_ATTRIBUTE_direction,
					command->direction);
	record.duration_ns = end_ns - record.start_ns;
	record.details = eeg_cursor_over(details, (size_t)(end - details));
	eeg_record_device_work(EEG_FAMILY_OPENCL,
			       command->kernel ? EEG_CALL_device_kernel :
						 EEG_CALL_device_transfer,
			       command->kernel ? command->kernel : &transfer,
			       command->device, &record);
}

static void on_completion(uint64_t event, int status, uintptr_t number)
{
	int error = errno;

	if (status == CL_COMPLETE)
		record_command(eeg_pool_item(&commands, number), event);
	eeg_pool_give(&commands, (uint32_t)number);
	eeg_add(&pending, -1);
	errno = error;
}

/* A wait can return just before the last command's callback has run. */
__attribute__((destructor)) static void let_callbacks_finish(void)
{
	unsigned steps = 0;

	while (eeg_load(&pending) &&
	       pending_generation == eeg_gate.generation &&
	       steps < EXIT_STEPS && eeg_back_off(&steps))
		continue;
}

static __attribute__((noinline)) const struct eeg_name *
kernel_name(const struct eeg_device_call *call)
{
	uint64_t kernel = eeg_operand_value(call, call->signature->kernel);
	char name[512];

	if (kernel &&
	    eeg_opencl_ask(call->library, EEG_CL_GET_KERNEL_INFO, kernel,
			   CL_KERNEL_FUNCTION_NAME, name, sizeof(name)))
		return eeg_name_keep(eeg_name_of(name, true));
	return eeg_name_keep(eeg_name_of("kernel", false));
}

static void follow(struct eeg_device_call *call,
		   const struct eeg_opencl_queue *queue, uint64_t event)
{
	int (*set_callback)(uint64_t, int, __typeof__(on_completion) *,
			    uintptr_t) =
		call->library->helpers[EEG_CL_SET_EVENT_CALLBACK];
	uint32_t number = set_callback ? eeg_pool_take(&commands) : 0;
	struct command *command = eeg_pool_item(&commands, number);

	if (!command || !set_callback)
		return;
	call->outcome.extra = eeg_add(&launches, 1) << 1 | 1;
	*command = (struct command){
		.launch = call->outcome.extra,
		.launch_ticks = call->record.start_ticks,
		.bytes = eeg_device_call_bytes(call),
		.library = call->library,
		.kernel = call->kernel,
		.device = queue->device,
		.queue = queue->number,
		.direction = call->signature->direction,
	};
	pending_generation = eeg_gate.generation;
	eeg_add(&pending, 1);
	if (set_callback(event, CL_COMPLETE, on_completion, number))
		on_completion(event, EEG_CL_INVALID_VALUE, number);
}

/* Times come only through an event, so a command that has none is given ours.
 */
static void enqueue(struct eeg_device_call *call)
{
	const struct eeg_signature *signature = call->signature;
	int (*release)(uint64_t event) =
		call->library->helpers[EEG_CL_RELEASE_EVENT];
	uint64_t *place = &call->arguments->words[signature->out.word],
		 own_event = 0;
	const struct eeg_opencl_queue *queue =
		eeg_opencl_queue(eeg_operand_value(call, signature->queue));
	bool is_timed = queue && release &&
			signature->call != EEG_CALL_device_event_record,
	     is_ours = !*place;
	int error;

	if (is_timed && is_ours)
		*place = (uintptr_t)&own_event;
	eeg_device_call_run(call);
	error = errno;
	if (call->succeeded && !is_ours)
		call->event = eeg_operand_value(call, signature->out);
	if (call->succeeded && signature->call == EEG_CALL_device_launch)
		call->kernel = kernel_name(call);
	if (call->succeeded && is_timed && (own_event || call->event))
		follow(call, queue, is_ours ? own_event : call->event);
	if (own_event && release)
		release(own_event);
	*place = is_ours ? 0 : *place;
	errno = error;
}

static uint64_t handle(struct eeg_device_call *call)
{
	enum eeg_role role = call->signature->role;

	eeg_device_call_begin(call);
	if (role == EEG_ROLE_CREATE_QUEUE ||
	    role == EEG_ROLE_CREATE_QUEUE_FROM_LIST)
		eeg_opencl_create_queue(call);
	else if (role == EEG_ROLE_QUEUE_INFO)
		eeg_opencl_describe_queue(call);
	else if (role == EEG_ROLE_PROFILING_INFO)
		eeg_opencl_give_times(call);
	else if (call->signature->out.width && call->is_recorded)
		enqueue(call);
	else
		eeg_device_call_run(call);
	return eeg_device_call_end(call);
}

const struct eeg_api eeg_opencl = {
	.file = "libOpenCL",
	.family = EEG_FAMILY_OPENCL,
	.exports = &eeg_opencl_exports,
	.handle = handle,
	.helpers = {
		[EEG_CL_SET_EVENT_CALLBACK] = "clSetEventCallback",
		[EEG_CL_RELEASE_EVENT] = "clReleaseEvent",
		[EEG_CL_GET_PROFILING_INFO] = "clGetEventProfilingInfo",
		[EEG_CL_GET_EVENT_INFO] = "clGetEventInfo",
		[EEG_CL_GET_KERNEL_INFO] = "clGetKernelInfo",
		[EEG_CL_GET_DEVICE_INFO] = "clGetDeviceInfo",
	},
};
