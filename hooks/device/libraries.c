/* SPDX-License-Identifier: Apache-2.0 */
#include "hooks/device/libraries.h"

#include <string.h>

#include "hooks/device/call.h"
#include "hooks/device/cupti.h"
#include "preload/admission.h"
#include "preload/arena.h"
#include "preload/modules.h"
#include "preload/redirect.h"
#include "preload/text.h"

static const struct eeg_api *const apis[] = { &eeg_cuda_driver,
					      &eeg_cuda_runtime, &eeg_nccl,
					      &eeg_opencl };

/* CUPTI's calls of the driver are not the program's. */
static struct eeg_library cupti;

struct wrapping {
	const char *name;
	struct eeg_elf_image image;
	struct eeg_library description;
	struct eeg_library
		*library; /* made when the first function is wrapped */
	bool complete;
};

static bool is_in(const struct eeg_library *library, uintptr_t address)
{
	return address >= library->start && address < library->end;
}

static uint64_t handle(const struct eeg_binding *binding,
		       struct eeg_arguments *arguments, const uintptr_t *frame)
{
	struct eeg_device_call call;

	eeg_fetch_arguments(binding, arguments, frame);
	if (unlikely(eeg_thread.inside || is_in(binding->library, frame[1]) ||
		     is_in(&cupti, frame[1])))
		return eeg_call_real(binding, arguments);
	eeg_device_call_init(&call, binding, arguments, frame);
	return call.library->api->handle(&call);
}

/* Without _v2, _ptsz and the like. */
static size_t shown_length(const char *name)
{
	const char *suffix = strchr(name + strspn(name, "_"), '_');

	return suffix ? (size_t)(suffix - name) : strlen(name);
}

void *eeg_wrap_device_function(const struct eeg_library *library,
			       const struct eeg_signature *signature,
			       void *function)
{
	void *wrapped = eeg_bind(&(struct eeg_binding){
		.handle = handle,
		.real = function,
		.signature = signature,
		.library = library,
		.name = eeg_name_within(signature->name,
					shown_length(signature->name), false),
		.stack_words = signature->stack_words,
	});

	if (wrapped == function)
		eeg_notice(EEG_NOTICE_UNHOOKED, "some accelerator functions",
			   "there are over " EEG_QUOTE(EEG_BINDINGS_MAX));
	return wrapped;
}

static void *choose(const char *symbol, void *function, void *context)
{
	struct wrapping *wrapping = context;
	const struct eeg_api *api = wrapping->description.api;
	struct eeg_signatures found =
		eeg_signatures_named(api->exports, symbol);

	while (found.count && found.rows->version &&
	       found.rows->version != wrapping->description.major)
		found.rows++, found.count--;
	if (found.count && !wrapping->library) {
		wrapping->library = eeg_arena_take(sizeof(*wrapping->library));
		if (wrapping->library)
			*wrapping->library = wrapping->description;
	}
	if (!found.count || !wrapping->library)
		return function;
	for (size_t i = 0; i < EEG_HELPERS_MAX && api->helpers[i]; i++)
		if (!strcmp(symbol, api->helpers[i]))
			wrapping->library->helpers[i] = function;
	return eeg_wrap_device_function(wrapping->library, found.rows,
					function);
}

static int wrap_imports(struct dl_phdr_info *info, size_t size, void *context)
{
	struct wrapping *wrapping = context;
	struct eeg_elf_image user;

	(void)size;
	eeg_elf_describe(&user, info->dlpi_addr, info->dlpi_phdr,
			 info->dlpi_phnum);
	if (user.start != wrapping->image.start)
		wrapping->complete &= eeg_redirect_imports(
			&user, &wrapping->image, choose, wrapping);
	return 0;
}

static unsigned major_version(const struct eeg_elf_image *image)
{
	const char *digits = strstr(eeg_soname(image), ".so.");
	unsigned major = 0;

	for (digits = digits ? digits + strlen(".so.") : "";
	     *digits >= '0' && *digits <= '9'; digits++)
		major = 10 * major + (unsigned)(*digits - '0');
	return major;
}

static void wrap_library(struct wrapping *wrapping, bool all_relocated)
{
	const struct eeg_api *api = wrapping->description.api;
	unsigned major = wrapping->description.major =
		major_version(&wrapping->image);
	int replaced;

	if (api->newest_major &&
	    (major < api->oldest_major || major > api->newest_major)) {
		eeg_notice(EEG_NOTICE_UNHOOKED, wrapping->name,
			   "its version is not known here");
		return;
	}
	replaced = eeg_redirect_exports(&wrapping->image, choose, wrapping);
	wrapping->complete = replaced >= 0;
	if (replaced > 0 && all_relocated)
		dl_iterate_phdr(wrap_imports, wrapping);
	if (!wrapping->complete)
		eeg_notice(EEG_NOTICE_UNHOOKED, wrapping->name,
			   "the system forbids changing its tables");
}

void eeg_examine_device_library(const struct dl_phdr_info *info,
				const char *name, bool all_relocated)
{
	struct wrapping wrapping = { .name = name };

	for (size_t i = 0; i < EEG_COUNT_OF(apis); i++)
		if (eeg_starts_with(name, apis[i]->file) &&
		    !(eeg_settings.disabled & apis[i]->family))
			wrapping.description.api = apis[i];
	if (!wrapping.description.api && !eeg_starts_with(name, "libcupti."))
		return;
	eeg_elf_describe(&wrapping.image, info->dlpi_addr, info->dlpi_phdr,
			 info->dlpi_phnum);
	wrapping.description.start = wrapping.image.start;
	wrapping.description.end = wrapping.image.end;
	if (wrapping.description.api) {
		wrap_library(&wrapping, all_relocated);
	} else {
		cupti = wrapping.description;
		eeg_cupti_examine(&wrapping.image, all_relocated);
	}
}

void eeg_device_libraries_notice_unload(void)
{
	if (cupti.end && !eeg_module_path_named("libcupti."))
		cupti.end = 0;
}
