/* SPDX-License-Identifier: Apache-2.0 */
#ifndef EEG_TOOLS_TRACE_PEERS_H
#define EEG_TOOLS_TRACE_PEERS_H

#include "tools/trace/trace.h"

/*
 * For each channel, the one at its other end: itself for a pipe or an eventfd,
 * and 0 where there is none or several. The caller frees the array.
 */
eeg_ref *eeg_find_peers(struct eeg_trace *trace);

/* A TCP connection has the same in any trace; reversed, that of its far end. */
uint64_t eeg_connection_key(const struct eeg_trace *trace,
			    const struct eeg_channel *channel, bool reversed);

#endif
