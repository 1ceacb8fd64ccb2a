/* SPDX-License-Identifier: Apache-2.0 */
/* A path that goes through so many short processes that starting them is the
 * cause. */
#ifndef EEG_TOOLS_ANALYSIS_SPAWNING_H
#define EEG_TOOLS_ANALYSIS_SPAWNING_H

#include "tools/analysis/path.h"

#define EEG_SPAWNED_NAMES 3

struct eeg_spawning {
	const struct eeg_cause
		*cause;	 /* their largest; NULL if there is no such pattern */
	eeg_ref starter; /* a process */
	eeg_ref asker;	 /* as a cause's */
	int64_t ns;
	int64_t recorder_ns;
	uint64_t processes;		  /* on the path or not */
	eeg_ref names[EEG_SPAWNED_NAMES]; /* strings: the commonest first, and
					     then zeros */
};

struct eeg_spawning eeg_find_spawning(struct eeg_trace *trace,
				      const struct eeg_path *path);

#endif
