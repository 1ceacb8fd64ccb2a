/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Keeps libunwind from changing the signal mask while it runs for us.
 *
 * It blocks signals around its locks, which we have done already. But glibc
 * leaves its own signals out of any mask that it sets, so a cancellation could
 * then end the thread with such a lock held.
 */
#include "hooks/hook.h"

#include <signal.h>

EEG_DECLARE_REAL(sigprocmask, "sigprocmask");
EEG_EXPORT int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
	if (likely(!eeg_thread.unwinder_escape))
		return EEG_REAL(sigprocmask)(how, set, old);
	return old ? sigfillset(old) : 0;
}
