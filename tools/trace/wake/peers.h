/* SPDX-License-Identifier: Apache-2.0 */
#ifndef EEG_TOOLS_TRACE_WAKE_PEERS_H
#define EEG_TOOLS_TRACE_WAKE_PEERS_H

#include "tools/trace/trace.h"

/*
 * For each channel, the one at its other end: itself for a pipe or an eventfd,
 * and 0 where there is none or several. The caller frees the array.
 */
eeg_ref *eeg_find_peers(struct eeg_trace *trace);

#endif
