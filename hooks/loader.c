/* SPDX-License-Identifier: Apache-2.0 */
/* Learning of libraries that come and go, and of exec. None is recorded. */
#include "hooks/hook.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include "hooks/device/libraries.h"
#include "hooks/libraries.h"
#include "hooks/python/python.h"
#include "hooks/work/frameworks.h"
#include "preload/modules.h"
#include "preload/probe/probe.h"

/*
 * A library's _init calls this if anything defines it. dlopen() itself cannot
 * be wrapped, since it searches according to who called it.
 */
void __gmon_start__(void);
EEG_EXPORT void __gmon_start__(void)
{
	eeg_modules_notice_load();
	eeg_survey_libraries(true);
	if (EEG_ARCH_PATCHES)
		eeg_torch_notice_init(EEG_CALLER());
	eeg_probes_attach();
}

__attribute__((constructor)) static void attach_to_first_modules(void)
{
	eeg_survey_libraries(true);
	if (EEG_ARCH_PATCHES)
		eeg_torch_notice_init(0);
	eeg_probes_start();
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

	eeg_modules_notice_unload();
	eeg_python_notice_unload();
	return ret;
}

#define EXEC(name, params, args, path, environment)        \
	int name params;                                   \
	EEG_DECLARE_REAL(name, #name);                     \
	EEG_EXPORT int name params                         \
	{                                                  \
		int ret;                                   \
                                                           \
		eeg_process_exec_begin(path, environment); \
		ret = EEG_REAL(name) args;                 \
		eeg_process_exec_failed();                 \
		return ret;                                \
	}

EXEC(execve, (const char *path, char *const argv[], char *const envp[]),
     (path, argv, envp), path, envp)
EXEC(execvpe, (const char *path, char *const argv[], char *const envp[]),
     (path, argv, envp), path, envp)
EXEC(execv, (const char *path, char *const argv[]), (path, argv), path, environ)
EXEC(execvp, (const char *path, char *const argv[]), (path, argv), path,
     environ)
EXEC(fexecve, (int fd, char *const argv[], char *const envp[]),
     (fd, argv, envp), NULL, envp)
EXEC(execveat,
     (int fd, const char *path, char *const argv[], char *const envp[],
      int flags),
     (fd, path, argv, envp, flags), path, envp)

static size_t count_arguments(const char *first, va_list rest)
{
	size_t count = 0;

	for (; first; first = va_arg(rest, const char *))
		count++;
	return count;
}

/* The list forms reach the kernel without passing the hooks above. */
#define EXEC_LIST(name, vector_form, environment)                     \
	EEG_EXPORT int name(const char *path, const char *first, ...) \
	{                                                             \
		const char *volatile maybe_null = first;              \
		char *const *envp;                                    \
		va_list rest;                                         \
		size_t count;                                         \
		int ret;                                              \
                                                                      \
		va_start(rest, first);                                \
		count = count_arguments(maybe_null, rest);            \
		va_end(rest);                                         \
		char *argv[count + 1];                                \
                                                                      \
		argv[0] = (char *)first;                              \
		va_start(rest, first);                                \
		for (size_t i = 1; i <= count; i++)                   \
			argv[i] = va_arg(rest, char *);               \
		envp = environment;                                   \
		va_end(rest);                                         \
		eeg_process_exec_begin(path, envp);                   \
		ret = EEG_REAL(vector_form)(path, argv, envp);        \
		eeg_process_exec_failed();                            \
		return ret;                                           \
	}

EXEC_LIST(execl, execve, environ)
EXEC_LIST(execlp, execvpe, environ)
EXEC_LIST(execle, execve, va_arg(rest, char *const *))
