/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Derives message links from a trace's matches, while its events go by in
 * time order. It holds only the calls whose other ends are yet to come.
 */
#ifndef EEG_TOOLS_TRACE_LINKER_H
#define EEG_TOOLS_TRACE_LINKER_H

#include "tools/trace/link.h"

struct eeg_linker;

struct eeg_linker *eeg_linker_new(const struct eeg_trace *trace);

/*
 * Sets ->matched_bytes, and adds the links that this transfer completes. One
 * that is not `wanted` takes its turn but is in no link.
 */
void eeg_linker_feed(struct eeg_linker *linker, struct eeg_event *event,
		     bool wanted, eeg_links *links);

/* The send that the channel's next receive will get; blank if none is known
 * yet. */
struct eeg_moment eeg_linker_first_unread(const struct eeg_linker *linker,
					  eeg_ref channel);

void eeg_linker_free(struct eeg_linker *linker);

#endif
