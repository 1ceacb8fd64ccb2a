/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Following process files as they grow, come and go, without merging them.
 *
 * Each look reads only what is new. The trace has tables but no blocks, and its
 * times are this machine's monotonic clock. It is made afresh whenever it has
 * gathered much that has ended, so rows last only until the next look.
 */
#ifndef EEG_TOOLS_IMPORT_LIVE_FOLLOWER_H
#define EEG_TOOLS_IMPORT_LIVE_FOLLOWER_H

#include "tools/trace/event.h"

/* Where an event is in its process's file. No other has the same stream and
 * position. */
struct eeg_record_place {
	uint32_t stream;
	uint64_t position;
	bool is_in_order; /* it comes once, and after those of its stream with
			     lower positions */
	bool may_return;  /* it is unfinished, and may come again */
};

struct eeg_live_sink {
	/*
	 * In no order between threads, and without ids. A call in flight comes
	 * at each look, unfinished, until it has returned.
	 */
	void (*take_event)(void *context, const struct eeg_event *event);
	void (*take_fold)(void *context, const struct eeg_fold *fold);
	void *context;
	/*
	 * If not NULL, this is set for each event, and they are the events that
	 * a merge would give. A call in flight then comes only as its process
	 * ends.
	 */
	struct eeg_record_place *place;
};

/* Set the first five as needed, and zero the rest. It must stay where it is. */
struct eeg_follower {
	char **paths;
	int path_count;
	bool wants_history; /* of processes that had ended before the first look
			     */

	bool is_exact;	   /* it keeps the anchors that a merge would use */
	bool is_last_look; /* processes that it cannot see are taken to have
			      ended */
	struct eeg_trace trace;
	int64_t from_ts; /* the look before, or 0 */
	int64_t to_ts;
	uint64_t ended; /* processes that are no longer followed */
	uint64_t missed_blocks;
	uint64_t renewals;   /* of the trace */
	bool has_overflowed; /* it recalls only a part of the contention */
	bool has_strangers;  /* processes that it cannot see running */

	EEG_LIST(struct eeg_followed *) processes;
	struct eeg_map known_files;
	struct eeg_map last_read;
	size_t fresh_size;
	int64_t next_listing_ts;
	int64_t next_naming_ts;
	int64_t naming_ns; /* in all */
	eeg_ref named_places;
	eeg_ref named_variables;
};

/* A look is these three, in this order. The first adds any new processes. */
void eeg_follower_begin(struct eeg_follower *follower);
void eeg_follower_read(struct eeg_follower *follower,
		       const struct eeg_live_sink *sink);
/* The events that show who now waits for whom. The caller frees the list. */
eeg_events eeg_follower_recall(struct eeg_follower *follower);

/* Gives names to the new places now, whatever that costs. */
void eeg_follower_name_places(struct eeg_follower *follower);

/* Whether this look is the last to read that process. */
bool eeg_follower_has_done_with(const struct eeg_follower *follower,
				eeg_ref process);

void eeg_follower_free(struct eeg_follower *follower);

#endif
