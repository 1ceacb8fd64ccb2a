/* SPDX-License-Identifier: Apache-2.0 */
/* Learning of libraries that come and go. None of these calls is recorded. */
#include "hooks/hook.h"

#include <dlfcn.h>
#include <string.h>

#include "hooks/device/libraries.h"
#include "hooks/libraries.h"
#include "hooks/runtimes/java/java.h"
#include "hooks/runtimes/python/python.h"
#include "hooks/work/frameworks.h"
#include "preload/imports.h"
#include "preload/lease.h"
#include "preload/modules.h"
#include "preload/overhead.h"
#include "preload/probe/probe.h"

static void hook_new_modules(void *unused)
{
	const struct eeg_elf_image *image;
	const char *path;

	(void)unused;
	while ((image = eeg_next_new_module(&path)))
		eeg_imports_hook(image);
}

/*
 * A library's _init calls this if anything defines it. dlopen() itself cannot
 * be wrapped, since it searches according to who called it.
 */
void __gmon_start__(void);
EEG_EXPORT void __gmon_start__(void)
{
	uint64_t began_ticks = eeg_overhead_begin();

	if (eeg_is_attached && !eeg_process_is_running())
		return;
	if (eeg_modules_notice_load())
		eeg_record_definitions();
	if (eeg_is_attached)
		eeg_run_inside(hook_new_modules, NULL, NULL);
	eeg_survey_libraries(true);
	if (EEG_ARCH_PATCHES)
		eeg_torch_notice_init(EEG_CALLER());
	eeg_overhead_end(began_ticks, EEG_OVERHEAD_STARTING);
	eeg_probes_attach();
}

__attribute__((constructor)) static void attach_to_first_modules(void)
{
	uint64_t began_ticks = eeg_overhead_begin();

	eeg_survey_libraries(true);
	if (EEG_ARCH_PATCHES)
		eeg_torch_notice_init(0);
	eeg_probes_start();
	eeg_overhead_end(began_ticks, EEG_OVERHEAD_STARTING);
}

static bool names_device_function(const char *name)
{
	bool is_short = !strncmp(name, "cu", 2) || !strncmp(name, "cl", 2);

	return (is_short && name[2] >= 'A' && name[2] <= 'Z') ||
	       !strncmp(name, "cuda", 4) || !strncmp(name, "nccl", 4);
}

/* For a library that was linked without an _init. */
void *eeg_before_dlsym(void *library, const char *name)
{
	static __typeof__(dlsym) *next;

	if (unlikely(!eeg_load(&next))) {
		__typeof__(dlsym) *in_libc =
			dlvsym(RTLD_NEXT, "dlsym", EEG_ARCH_FIRST_GLIBC);

		eeg_store(&next, in_libc(RTLD_NEXT, "dlsym"));
	}
	if (library != RTLD_DEFAULT && library != RTLD_NEXT && name &&
	    names_device_function(name))
		eeg_survey_libraries(false);
	return next;
}

EEG_DECLARE_REAL(dladdr, "dladdr");

/* Programs find a library's folder from the address of one of its functions. */
EEG_EXPORT int dladdr(const void *address, Dl_info *info)
{
	const struct eeg_binding *binding = eeg_binding_at(address);
	int found = EEG_REAL(dladdr)(binding ? binding->real : address, info);

	if (found && binding && !info->dli_sname) {
		info->dli_sname = binding->library ?
					  ((const struct eeg_signature *)
						   binding->signature)
						  ->name :
					  eeg_wrap_of(binding)->symbol;
		info->dli_saddr = (void *)address;
	}
	return found;
}

EEG_DECLARE_REAL(dlclose, "dlclose");
EEG_EXPORT int dlclose(void *library)
{
	int ret = EEG_REAL(dlclose)(library);

	if (eeg_modules_notice_unload())
		eeg_record_definitions();
	eeg_python_notice_unload();
	if (eeg_runs_java())
		eeg_java_notice_unload();
	eeg_device_libraries_notice_unload();
	return ret;
}
