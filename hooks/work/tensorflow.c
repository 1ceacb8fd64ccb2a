/* SPDX-License-Identifier: Apache-2.0 */
/* TensorFlow's ops, its runs of functions, and the tasks of its thread pools.
 */
#include "hooks/libraries.h"
#include "hooks/work/closure.h"
#include "hooks/work/frameworks.h"
#include "hooks/work/tf_data.h"
#include "hooks/work/tf_kernel.h"
#include "hooks/work/xla.h"
#include "preload/admission.h"
#include "preload/probe/probe.h"
#include "preload/redirect.h"
#include "preload/text.h"

#define COMPUTE "7ComputeEPNS_8OpKernelEPNS_15OpKernelContextE"
#define COMPUTE_ASYNC                             \
	"12ComputeAsyncEPNS_13AsyncOpKernelEPNS_" \
	"15OpKernelContextESt8functionIFvvEE"
#define CPU_COMPUTE "_ZN10tensorflow16ThreadPoolDevice" COMPUTE
#define SCHEDULE "_ZN3tsl6thread10ThreadPool8ScheduleESt8functionIFvvEE"

static const char *(*name_of_operation)(const void *operation, void *status);
static struct eeg_name task_name;
static bool can_read_kernels;

/* The arguments are the device, the kernel and its context. */
static void begin_op(struct eeg_work *work,
		     const struct eeg_arguments *arguments, bool is_async)
{
	struct eeg_writer *writer;
	struct eeg_tf_op op;

	if (!can_read_kernels ||
	    !eeg_tf_read_op(&op, (const void *)arguments->words[0],
			    (const void *)arguments->words[1],
			    (const void *)arguments->words[2], is_async))
		return;
	eeg_xla_notice_op(&op.type);
	writer = eeg_work_writer(EEG_FAMILY_TENSORFLOW);
	if (!writer)
		return;
	work->step = op.step;
	work->type = eeg_name_number(writer, &op.type);
	work->device = eeg_name_number(writer, &op.device);
	eeg_work_begin(work, writer, op.call, &op.name, op.key);
}

static uint64_t compute(const struct eeg_binding *binding,
			struct eeg_arguments *arguments, const uintptr_t *frame)
{
	struct eeg_work work = { 0 };

	(void)frame;
	begin_op(&work, arguments, false);
	eeg_call_real(binding, arguments);
	eeg_work_end(&work);
	return 0;
}

static EEG_CALLS_PROGRAM void finish_op(const void *storage)
{
	eeg_work_end(&eeg_closure_in(storage)->work);
	eeg_closure_run(eeg_closure_in(storage));
}

static uint64_t compute_async(const struct eeg_binding *binding,
			      struct eeg_arguments *arguments,
			      const uintptr_t *frame)
{
	struct eeg_closure *done =
		eeg_enclose((void *)arguments->words[3], finish_op);

	(void)frame;
	if (done)
		begin_op(&done->work, arguments, true);
	else
		eeg_work_lose("some of " EEG_SUBJECT_TENSORFLOW);
	return eeg_call_real(binding, arguments);
}

static EEG_CALLS_PROGRAM void run_task(const void *storage)
{
	const struct eeg_closure *task = eeg_closure_in(storage);
	struct eeg_writer *writer = eeg_work_writer(EEG_FAMILY_TENSORFLOW);
	struct eeg_work work = { 0 };

	if (writer)
		eeg_work_begin(&work, writer, EEG_CALL_task, &task_name,
			       task->hand_off);
	eeg_closure_run(task);
	eeg_work_end(&work);
}

static uint64_t schedule(const struct eeg_binding *binding,
			 struct eeg_arguments *arguments,
			 const uintptr_t *frame)
{
	struct eeg_writer *writer = eeg_work_writer(EEG_FAMILY_TENSORFLOW);
	struct eeg_closure *task =
		writer ? eeg_enclose((void *)arguments->words[1], run_task) :
			 NULL;
	struct eeg_work work = { 0 };

	(void)frame;
	if (task) {
		task->hand_off = eeg_new_hand_off();
		eeg_work_begin(&work, writer, EEG_CALL_hand_off, &binding->name,
			       task->hand_off);
	} else if (writer) {
		eeg_writer_put(writer);
		eeg_work_lose("some of TensorFlow's tasks");
	}
	eeg_call_real(binding, arguments);
	eeg_work_end(&work);
	return 0;
}

static uint64_t run_graph(const struct eeg_binding *binding,
			  struct eeg_arguments *arguments,
			  const struct eeg_name *name)
{
	struct eeg_writer *writer = eeg_work_writer(EEG_FAMILY_TENSORFLOW);
	struct eeg_work work = { 0 };

	if (writer)
		eeg_work_begin(&work, writer, EEG_CALL_graph_run, name, 0);
	eeg_call_real(binding, arguments);
	eeg_work_end(&work);
	return 0;
}

/* It runs single ops too. A function is named "__inference_f_12", or the like.
 */
static uint64_t execute(const struct eeg_binding *binding,
			struct eeg_arguments *arguments, const uintptr_t *frame)
{
	const char *text = name_of_operation((const void *)arguments->words[0],
					     (void *)arguments->words[3]);
	struct eeg_name name;

	(void)frame;
	if (!eeg_starts_with(text, "__"))
		return eeg_call_real(binding, arguments);
	name = eeg_name_of(text, false);
	return run_graph(binding, arguments, &name);
}

static uint64_t run_session(const struct eeg_binding *binding,
			    struct eeg_arguments *arguments,
			    const uintptr_t *frame)
{
	eeg_fetch_arguments(binding, arguments, frame);
	return run_graph(binding, arguments, &binding->name);
}

#define DEVICE(class)                                                       \
	{ "_ZN10tensorflow" class COMPUTE, compute, 3, 0, NULL },           \
	{                                                                   \
		"_ZN10tensorflow" class COMPUTE_ASYNC, compute_async, 4, 0, \
			NULL                                                \
	}

/* Which of the two libraries has each depends on the version. */
static const struct eeg_wrap rows[] = {
	DEVICE("16ThreadPoolDevice"),
	DEVICE("13BaseGPUDevice"),
	DEVICE("15PluggableDevice"),
	{ SCHEDULE, schedule, 2, 0, "ThreadPool::Schedule" },
	{ "_ZN3tsl6thread10ThreadPool16ScheduleWithHintESt8functionIFvvEEii",
	  schedule, 4, 0, "ThreadPool::Schedule" },
	{ "_ZN3tsl18UnboundedWorkQueue8ScheduleESt8functionIFvvEE", schedule, 2,
	  0, "UnboundedWorkQueue::Schedule" },
	{ "TFE_Execute", execute, 4, 0, NULL },
	{ "TF_SessionRun", run_session, 12, 0, NULL },
};

static void wrap_framework(const struct eeg_elf_image *image)
{
	if (!eeg_find_export(image, CPU_COMPUTE) ||
	    !eeg_tf_find_helpers(image)) {
		eeg_notice(
			EEG_NOTICE_UNHOOKED, EEG_SUBJECT_TENSORFLOW,
			"this version lacks functions that they are read with");
		return;
	}
	if (!eeg_is_unwrapped(image, CPU_COMPUTE))
		return;
	can_read_kernels = true;
	eeg_xla_wrap_recorder(image);
	eeg_tf_data_wrap(image);
	if (eeg_wrap_library(image, EEG_SUBJECT_TENSORFLOW, rows,
			     EEG_COUNT_OF(rows)) > 0)
		eeg_notice(EEG_NOTICE_HOOKED, EEG_SUBJECT_TENSORFLOW, "");
	if (!eeg_find_export(image, SCHEDULE))
		eeg_notice(EEG_NOTICE_UNHOOKED,
			   "the tasks of TensorFlow's thread pools",
			   "this version schedules them in another way");
}

void eeg_tensorflow_examine(const struct eeg_elf_image *image, const char *path)
{
	task_name = eeg_name_of("task", false);
	if (eeg_starts_with(eeg_leaf_of(path), "libtensorflow_framework.")) {
		wrap_framework(image);
		return;
	}
	if (!eeg_is_unwrapped(image, "TFE_Execute"))
		return;
	name_of_operation = eeg_find_export(image, "TFE_OpGetName");
	if (!name_of_operation)
		return;
	eeg_xla_wrap_thunks(image);
	eeg_tf_data_wrap(image);
	eeg_wrap_library(image, "TensorFlow's steps", rows, EEG_COUNT_OF(rows));
}
