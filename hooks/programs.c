/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Calls that start a program. It is handed the run, and inherits the signal
 * mask and dispositions that it would untraced.
 */
#include "hooks/hook.h"

#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "hooks/channels.h"
#include "hooks/pipes.h"
#include "hooks/programs.h"
#include "preload/handover.h"
#include "preload/held.h"
#include "preload/process.h"
#include "preload/sampler.h"
#include "preload/signals.h"

struct departure {
	struct eeg_parcel parcel;
	uint64_t lent;
};

static char *const *begin_exec(struct departure *departure, const char *path,
			       char *const given[])
{
	char *const *envp;

	eeg_process_exec_begin(path);
	envp = eeg_pack_environment(&departure->parcel, given, true);
	departure->lent = eeg_signals_before_exec();
	eeg_sampler_before_exec();
	return envp;
}

static void come_back(struct departure *departure)
{
	eeg_signals_after_exec(departure->lent);
	eeg_parcel_free(&departure->parcel);
}

/* Our entry must not be what makes the arguments too long. */
#define EXEC_BODY(path, given, call)                             \
	struct departure departure;                              \
	char *const *envp = begin_exec(&departure, path, given); \
	long ret = call;                                         \
                                                                 \
	if (errno == E2BIG && envp != (given)) {                 \
		envp = given;                                    \
		ret = call;                                      \
	}                                                        \
	come_back(&departure);                                   \
	eeg_sampler_retake_signal();                             \
	eeg_process_exec_failed();                               \
	return (int)ret

#define EXEC(name, params, args, path)                       \
	int name params;                                     \
	EEG_DECLARE_REAL(name, #name);                       \
	static int start_by_##name params                    \
	{                                                    \
		EXEC_BODY(path, given, EEG_REAL(name) args); \
	}                                                    \
	EEG_EXPORT int name params __attribute__((alias("start_by_" #name)));

EXEC(execve, (const char *path, char *const argv[], char *const given[]),
     (path, argv, envp), path)
EXEC(execvpe, (const char *path, char *const argv[], char *const given[]),
     (path, argv, envp), path)
EXEC(fexecve, (int fd, char *const argv[], char *const given[]),
     (fd, argv, envp), NULL)
EXEC(execveat,
     (int fd, const char *path, char *const argv[], char *const given[],
      int flags),
     (fd, path, argv, envp, flags), path)

long eeg_exec_by_number(long (*real)(long, long, long, long, long, long, long),
			long number, long a, long b, long c, long d, long e)
{
	bool is_plain = number == SYS_execve;
	char *const *given = (char *const *)(is_plain ? c : d);

	EXEC_BODY((const char *)(is_plain ? a : b), given,
		  real(number, a, b, is_plain ? (long)envp : c,
		       is_plain ? d : (long)envp, e, 0));
}

/* The other forms reach the kernel without passing the hooks above. */
EEG_EXPORT int execv(const char *path, char *const argv[])
{
	return start_by_execve(path, argv, environ);
}

EEG_EXPORT int execvp(const char *path, char *const argv[])
{
	return start_by_execvpe(path, argv, environ);
}

static size_t count_arguments(const char *first, va_list rest)
{
	size_t count = 0;

	for (; first; first = va_arg(rest, const char *))
		count++;
	return count;
}

#define EXEC_LIST(name, vector_form, environment)                     \
	EEG_EXPORT int name(const char *path, const char *first, ...) \
	{                                                             \
		const char *volatile maybe_null = first;              \
		char *const *envp;                                    \
		va_list rest;                                         \
		size_t count;                                         \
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
		return start_by_##vector_form(path, argv, envp);      \
	}

EXEC_LIST(execl, execve, environ)
EXEC_LIST(execlp, execvpe, environ)
EXEC_LIST(execle, execve, va_arg(rest, char *const *))

static int spawn(__typeof__(posix_spawn) *real, const uintptr_t *frame,
		 pid_t *child, const char *path,
		 const posix_spawn_file_actions_t *actions,
		 const posix_spawnattr_t *how, char *const argv[],
		 char *const given[])
{
	struct eeg_writer *writer = eeg_writer_for(EEG_FAMILY_PTHREAD);
	struct departure departure;
	struct eeg_outcome outcome;
	struct eeg_call call;
	bool recording =
		writer &&
		eeg_call_begin(&call, writer, EEG_CALL_posix_spawn, 0, frame);
	char *const *envp =
		eeg_pack_environment(&departure.parcel, given, false);
	pid_t own;
	int ret;

	child = child ? child : &own;
	departure.lent = eeg_signals_before_exec();
	ret = real(child, path, actions, how, argv, envp);
	if (ret == E2BIG && envp != given)
		ret = real(child, path, actions, how, argv, given);
	come_back(&departure);
	if (recording) {
		outcome = eeg_call_outcome(&call);
		outcome.result = ret ? -ret : *child;
		eeg_call_end(&call, &outcome);
	}
	return ret;
}

#define SPAWN(hook, symbol)                                                   \
	__typeof__(posix_spawn) hook;                                         \
	EEG_DECLARE_REAL(hook, symbol);                                       \
	EEG_EXPORT int hook(pid_t *child, const char *path,                   \
			    const posix_spawn_file_actions_t *actions,        \
			    const posix_spawnattr_t *how, char *const argv[], \
			    char *const envp[])                               \
	{                                                                     \
		int ret = spawn(EEG_REAL(hook), EEG_FRAME(), child, path,     \
				actions, how, argv, envp);                    \
                                                                              \
		eeg_keep_frame();                                             \
		return ret;                                                   \
	}

SPAWN(posix_spawn, "posix_spawn")
SPAWN(posix_spawnp, "posix_spawnp")
/* These versions give a file that is no program to the shell. */
#if EEG_ARCH_HAS_OLD_SYMBOLS
__asm__(".symver eeg_old_spawn, posix_spawn@GLIBC_2.2.5");
__asm__(".symver eeg_old_spawnp, posix_spawnp@GLIBC_2.2.5");
SPAWN(eeg_old_spawn, "posix_spawn@GLIBC_2.2.5")
SPAWN(eeg_old_spawnp, "posix_spawnp@GLIBC_2.2.5")
#endif

EEG_DECLARE_REAL(system, "system");
EEG_EXPORT int system(const char *command)
{
	struct eeg_writer *writer = eeg_writer_for(EEG_FAMILY_PTHREAD);
	struct departure departure;
	struct eeg_outcome outcome;
	struct eeg_call call;
	bool recording;
	int ret;

	if (writer)
		eeg_before_blocking(writer);
	recording = writer && eeg_call_begin(&call, writer, EEG_CALL_system, 0,
					     EEG_FRAME());
	command = eeg_pack_command(&departure.parcel, command);
	departure.lent = eeg_signals_before_exec();
	ret = EEG_REAL(system)(command);
	come_back(&departure);
	if (recording) {
		outcome = eeg_call_outcome(&call);
		outcome.result = ret < 0 ? eeg_or_errno(ret) : 0;
		eeg_call_end(&call, &outcome);
	}
	return ret;
}

EEG_DECLARE_REAL(popen, "popen");
EEG_EXPORT FILE *popen(const char *command, const char *mode)
{
	struct departure departure;
	FILE *stream;

	eeg_process_is_running();
	command = eeg_pack_command(&departure.parcel, command);
	departure.lent = eeg_signals_before_exec();
	stream = EEG_REAL(popen)(command, mode);
	come_back(&departure);
	if (stream) {
		eeg_channel_forget(stream->_fileno);
		eeg_pipe_end_was_made(stream->_fileno, strchr(mode, 'r') ?
							       EEG_PIPE_READS :
							       EEG_PIPE_WRITES);
	}
	return stream;
}

/* These run no destructor. Without a record of the end, the process would seem
 * to have been killed. */
#define EXITING(name)                    \
	EEG_DECLARE_REAL(name, #name);   \
	EEG_EXPORT void name(int status) \
	{                                \
		eeg_process_exit();      \
		EEG_REAL(name)(status);  \
		__builtin_unreachable(); \
	}

EXITING(_exit)
EXITING(_Exit)
