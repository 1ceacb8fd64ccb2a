/* SPDX-License-Identifier: Apache-2.0 */
#ifndef EEG_TOOLS_MERGE_RUNS_H
#define EEG_TOOLS_MERGE_RUNS_H

#include "tools/trace/trace.h"

/*
 * Numbers the runs of an aligned trace. Trees of processes that overlap in
 * time are one run; a new one starts when a host is used again after all of
 * them have ended.
 */
void eeg_number_runs(struct eeg_trace *trace);

#endif
