/* SPDX-License-Identifier: Apache-2.0 */
#ifndef EEG_TOOLS_MERGE_CUT_H
#define EEG_TOOLS_MERGE_CUT_H

#include "tools/trace/selection.h"

/*
 * Keeps only the selected events. Times, the clocks' alignment and links
 * between the events that remain stay as they were.
 */
bool eeg_trace_cut(struct eeg_trace *trace,
		   const struct eeg_selection *selection);

#endif
