/* SPDX-License-Identifier: Apache-2.0 */
/* Calls by which a program restricts itself. None is recorded. */
#include "hooks/hook.h"

#include <linux/prctl.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/fsuid.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "hooks/identify.h"
#include "hooks/restrictions.h"
#include "hooks/threads.h"
#include "preload/confine.h"
#include "preload/memory_lock.h"
#include "preload/sampler.h"

#define PREPARED(name, params, args, preparation) \
	int name params;                          \
	EEG_DECLARE_REAL(name, #name);            \
	EEG_EXPORT int name params                \
	{                                         \
		preparation;                      \
		return EEG_REAL(name) args;       \
	}

static void before_joining(int type)
{
	if (!type || (type & (CLONE_NEWNS | CLONE_NEWUSER)))
		eeg_before_losing_paths();
	eeg_namespaces_changed = true;
}

#define UNCHANGED ((uid_t)-1)

PREPARED(setuid, (uid_t user), (user), eeg_before_becoming(user, user, user))
PREPARED(seteuid, (uid_t user), (user),
	 eeg_before_becoming(UNCHANGED, user, UNCHANGED))
PREPARED(setfsuid, (uid_t user), (user),
	 eeg_before_becoming(UNCHANGED, user, UNCHANGED))
PREPARED(setreuid, (uid_t real, uid_t user), (real, user),
	 eeg_before_becoming(real, user, real))
PREPARED(setresuid, (uid_t real, uid_t user, uid_t saved), (real, user, saved),
	 eeg_before_becoming(real, user, saved))
PREPARED(chroot, (const char *path), (path), eeg_before_losing_paths())
PREPARED(pivot_root, (const char *path, const char *old), (path, old),
	 eeg_before_losing_paths())
PREPARED(unshare, (int what), (what),
	 eeg_namespaces_changed |= !!(what & CLONE_NEWNET))
PREPARED(setns, (int fd, int type), (fd, type), before_joining(type))

static void before_limit(pid_t pid, int resource, const void *limit)
{
	if (resource == RLIMIT_SIGPENDING &&
	    (!pid || (uint32_t)pid == eeg_gate.pid) &&
	    eeg_is_readable((uintptr_t)limit))
		eeg_sampler_before_limit(
			((const struct rlimit *)limit)->rlim_cur);
}

PREPARED(setrlimit, (__rlimit_resource_t what, const struct rlimit *new),
	 (what, new), before_limit(0, what, new))
PREPARED(setrlimit64, (__rlimit_resource_t what, const struct rlimit64 *new),
	 (what, new), before_limit(0, what, new))
PREPARED(prlimit,
	 (pid_t pid, enum __rlimit_resource what, const struct rlimit *new,
	  struct rlimit *old),
	 (pid, what, new, old), before_limit(pid, what, new))
PREPARED(prlimit64,
	 (pid_t pid, enum __rlimit_resource what, const struct rlimit64 *new,
	  struct rlimit64 *old),
	 (pid, what, new, old), before_limit(pid, what, new))

bool eeg_before_locking_all(int flags)
{
	eeg_process_is_running();
	return eeg_lock_program_memory(flags);
}

int eeg_after_locking_all(int flags, int result)
{
	if (!result)
		eeg_all_memory_was_locked(flags);
	return result;
}

EEG_DECLARE_REAL(mlockall, "mlockall");
EEG_EXPORT int mlockall(int flags)
{
	if (eeg_before_locking_all(flags))
		return 0;
	return eeg_after_locking_all(flags, EEG_REAL(mlockall)(flags));
}

bool eeg_before_prctl(int option, unsigned long second, unsigned long third)
{
	if (option == PR_SET_TSC && second == PR_TSC_SIGSEGV)
		eeg_before_losing_clock();
	if (option != PR_SET_SECCOMP)
		return false;
	if (second == SECCOMP_MODE_STRICT)
		return eeg_before_strict_mode();
	return second == SECCOMP_MODE_FILTER &&
	       eeg_before_filter((void *)third);
}

int eeg_prctl(int option, unsigned long second, unsigned long third,
	      unsigned long fourth, unsigned long fifth) __asm__("prctl");
EEG_DECLARE_REAL(eeg_prctl, "prctl");
EEG_EXPORT int eeg_prctl(int option, unsigned long second, unsigned long third,
			 unsigned long fourth, unsigned long fifth)
{
	bool sandboxed = eeg_before_prctl(option, second, third);
	int ret = EEG_REAL(eeg_prctl)(option, second, third, fourth, fifth);

	if (sandboxed && ret < 0)
		eeg_filter_was_refused();
	if (option == PR_SET_NAME && !ret)
		eeg_note_thread_name(pthread_self(), (const char *)second);
	return ret;
}
