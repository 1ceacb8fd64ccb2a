/* SPDX-License-Identifier: Apache-2.0 */
/* The CUDA driver, and the shared CUDA runtime. */
#include "hooks/device/call.h"
#include "hooks/device/cupti.h"
#include "preload/admission.h"
#include "preload/table.h"

#define PER_THREAD_FLAG 2 /* CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM */
/* Marks a pointer to the program's own text, which has not been needed yet. */
#define BORROWED (1ULL << 63)

enum helper {
	FUNCTION_NAME,
	KERNEL_NAME,
	DRIVER_VERSION
};

/* By the handle of a function or kernel. A later one may reuse a handle. */
static struct eeg_table kernel_names = { .value_words = 1 };

static uint64_t key_of(uint64_t handle)
{
	return handle | 1ULL << 63;
}

static const struct eeg_name *name_kernel(uint64_t handle, const char *symbol)
{
	const struct eeg_name *name =
		symbol ? eeg_name_keep(eeg_name_of(symbol, true)) : NULL;

	eeg_table_put(&kernel_names, key_of(handle), (uintptr_t)name);
	return name;
}

/* Handles also come from enumerations, and from the runtime's private calls. */
static const char *ask_driver(const struct eeg_library *driver, uint64_t handle)
{
	for (enum helper helper = FUNCTION_NAME; helper <= KERNEL_NAME;
	     helper++) {
		int (*get_name)(const char **name, uint64_t handle) =
			driver->helpers[helper];
		const char *name = NULL;

		if (get_name && !get_name(&name, handle) && name)
			return name;
	}
	return NULL;
}

static const struct eeg_name *kernel_name(const struct eeg_device_call *call,
					  uint64_t handle)
{
	uint64_t known = eeg_table_get(&kernel_names, key_of(handle));

	if (known & BORROWED)
		return name_kernel(handle, (const char *)(known & ~BORROWED));
	if (known || !call->succeeded || call->library->api != &eeg_cuda_driver)
		return (const struct eeg_name *)known;
	/* Not kept, since nothing would tell us when the handle is reused. */
	known = (uintptr_t)ask_driver(call->library, handle);
	return known ? eeg_name_keep(eeg_name_of((const char *)known, true)) :
		       NULL;
}

/* The signature that the driver gives for a name at a version. */
static const struct eeg_signature *signature_at(const char *name, int version,
						bool per_thread)
{
	struct eeg_signatures all =
		eeg_signatures_named(&eeg_driver_look_ups, name);
	const struct eeg_signature *best = NULL;

	for (const struct eeg_signature *row = all.rows;
	     row < all.rows + all.count; row++)
		if (row->version <= version &&
		    (per_thread || !row->per_thread) &&
		    (!best || row->version > best->version || row->per_thread))
			best = row;
	return best;
}

/* A later version may mean other parameters; it then gives another function. */
static bool is_as_we_know_it(const struct eeg_device_call *call,
			     const void *function)
{
	struct eeg_arguments arguments = *call->arguments;
	uint64_t unused_result = 0;
	void *known = NULL;

	if ((int)arguments.words[2] <= eeg_driver_version)
		return true;
	arguments.words[1] = (uintptr_t)&known;
	arguments.words[2] = (uint64_t)eeg_driver_version;
	arguments.words[4] = (uintptr_t)&unused_result;
	eeg_call_real(call->binding, &arguments);
	return known == function;
}

/* cuGetProcAddress(name, place, version, flags...) */
static void wrap_found_function(const struct eeg_device_call *call)
{
	const uint64_t *words = call->arguments->words;
	const char *name = (const char *)words[0];
	const struct eeg_signature *signature;
	void **place = (void **)words[1];

	if (!name || !*name || !place || !*place || eeg_binding_at(*place))
		return;
	signature =
		signature_at(name, (int)words[2], words[3] & PER_THREAD_FLAG);
	if (signature && is_as_we_know_it(call, *place))
		*place = eeg_wrap_device_function(call->library, signature,
						  *place);
	else
		eeg_notice(EEG_NOTICE_UNHOOKED, name,
			   "that version of it is not known here");
}

static void start_cupti(const struct eeg_library *driver)
{
	int (*get_version)(int *version) = driver->helpers[DRIVER_VERSION];
	int version = 0;

	if (get_version)
		get_version(&version);
	eeg_cupti_start(version);
}

static void learn_from(const struct eeg_device_call *call)
{
	const struct eeg_signature *signature = call->signature;
	uint64_t kernel = eeg_operand_value(call, signature->kernel);
	uint64_t text = eeg_operand_value(call, signature->text);
	uint64_t out = eeg_operand_value(call, signature->out);

	if (signature->role == EEG_ROLE_REGISTER && text)
		eeg_table_put(&kernel_names, key_of(kernel), text | BORROWED);
	else if (signature->role == EEG_ROLE_NAME)
		name_kernel(out, (const char *)text);
	else if (signature->role == EEG_ROLE_ALIAS)
		eeg_table_put(&kernel_names, key_of(out),
			      (uintptr_t)kernel_name(call, kernel));
	else if (signature->role == EEG_ROLE_LOOK_UP)
		wrap_found_function(call);
	else if (signature->role == EEG_ROLE_START && eeg_settings.cupti)
		start_cupti(call->library);
}

static uint64_t handle(struct eeg_device_call *call)
{
	const struct eeg_signature *signature = call->signature;
	bool enqueues = signature->call >= EEG_CALL_device_launch &&
			signature->call <= EEG_CALL_device_blocking_copy;
	int error;

	if (signature->role == EEG_ROLE_TEAR_DOWN)
		eeg_cupti_flush();
	if (enqueues)
		eeg_cupti_expect_launch();
	eeg_device_call_begin(call);
	eeg_device_call_run(call);
	if (!enqueues && !signature->role && !eeg_settings.cupti)
		return eeg_device_call_end(call);
	error = errno;
	if (enqueues)
		call->outcome.extra = eeg_cupti_take_launch();
	if (enqueues && call->is_recorded && signature->kernel.width)
		call->kernel = kernel_name(
			call, eeg_operand_value(call, signature->kernel));
	eeg_device_call_end(call);
	if (call->succeeded && signature->role)
		learn_from(call);
	if (eeg_settings.cupti)
		eeg_cupti_tend(
			eeg_call_is(signature->call, EEG_IS_DEVICE_WAIT) ||
					signature->call ==
						EEG_CALL_device_copy ?
				call->outcome.ticks :
				0);
	errno = error;
	return call->returned;
}

const struct eeg_api eeg_cuda_driver = {
	.file = "libcuda.so",
	.family = EEG_FAMILY_CUDA,
	.exports = &eeg_driver_exports,
	.handle = handle,
	.helpers = { [FUNCTION_NAME] = "cuFuncGetName",
		     [KERNEL_NAME] = "cuKernelGetName",
		     [DRIVER_VERSION] = "cuDriverGetVersion" },
};

/* Python's wheels add a hash to the name. */
const struct eeg_api eeg_cuda_runtime = {
	.file = "libcudart",
	.family = EEG_FAMILY_CUDA,
	.exports = &eeg_runtime_exports,
	.oldest_major = 12,
	.newest_major = 13,
	.handle = handle,
};
