/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A hang that no cycle shows. A condition, queue or futex has no known holder,
 * and any heartbeat could in principle end the wait. So this is inferred from
 * what the threads have done since, and from who ended such waits before.
 *
 *   producer   ==|-wait-|==|------------ wait ------------>
 *   consumer   =======wake==| ended
 *   heartbeat  -sleep-|-sleep-|-sleep-|-sleep-|-sleep-|---->
 */
#ifndef EEG_TOOLS_ANALYSIS_STALL_H
#define EEG_TOOLS_ANALYSIS_STALL_H

#include "tools/analysis/stuck.h"

struct eeg_stall {
	const struct eeg_stuck_thread *thread; /* the last to block; or NULL */
	uint64_t threads; /* that wait at its line, or likewise for locks */
	/* The last to wake one of those there, unless they wait for locks. */
	const struct eeg_stuck_thread *waker;
	eeg_ref waker_site;
};

/* In the process that this thread's wait leads to. */
struct eeg_stall eeg_find_stall(const struct eeg_stuck *stuck, eeg_ref thread);

#endif
