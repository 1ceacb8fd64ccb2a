/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Putting each host's sources into one order, as blocks of events.
 *
 * Machines share no channel, so each is a piece of work of its own. Sources
 * are therefore read on several threads, and change the trace's tables only
 * between eeg_exclusive_begin() and eeg_exclusive_end().
 */
#ifndef EEG_TOOLS_MERGE_INTERLEAVE_H
#define EEG_TOOLS_MERGE_INTERLEAVE_H

#include "tools/import/source.h"
#include "tools/merge/match/journal.h"

/* Frees each source. `progress` may be NULL, and is called on this thread. */
bool eeg_interleave(struct eeg_traffic *traffic, const eeg_sources *sources,
		    void (*progress)(const char *doing, uint64_t done,
				     uint64_t total));

#endif
