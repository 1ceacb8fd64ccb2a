/* SPDX-License-Identifier: Apache-2.0 */
/* Reading single blocks and events of a trace, in any order, without links. */
#ifndef EEG_TOOLS_TRACE_SEEKER_H
#define EEG_TOOLS_TRACE_SEEKER_H

#include "tools/trace/block_stream.h"
#include "tools/trace/timeline.h"

struct eeg_seeker {
	struct eeg_trace *trace;
	eeg_blocks *blocks; /* by host */
	struct eeg_timeline *timelines;
	struct eeg_unpacker unpacker;
	struct eeg_block_file file;
	struct eeg_block_stream stream;
	struct eeg_event event;
	eeg_ref host;
	size_t block;
};

/* It must stay where it is. */
void eeg_seeker_init(struct eeg_seeker *seeker, struct eeg_trace *trace);

void eeg_seeker_open(struct eeg_seeker *seeker, eeg_ref host, size_t block);

/* Valid until the next call; NULL at the end of the block. */
const struct eeg_event *eeg_seeker_next(struct eeg_seeker *seeker);

/* Likewise; NULL if there is none. Rising ids are found quickly. */
const struct eeg_event *eeg_seeker_find(struct eeg_seeker *seeker, uint64_t id);

/* Where the block's events begin to start; past the last block, where all have
 * ended. */
int64_t eeg_seeker_edge(struct eeg_seeker *seeker, eeg_ref host, size_t block);

static inline int64_t eeg_seeker_ts(struct eeg_seeker *seeker, eeg_ref host,
				    int64_t local_ns)
{
	return eeg_aligned_ns(&seeker->timelines[host], local_ns) -
	       eeg_overview(seeker->trace)->origin_ns;
}

void eeg_seeker_free(struct eeg_seeker *seeker);

#endif
