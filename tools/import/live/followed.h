/* SPDX-License-Identifier: Apache-2.0 */
/* One process whose file is being followed. */
#ifndef EEG_TOOLS_IMPORT_LIVE_FOLLOWED_H
#define EEG_TOOLS_IMPORT_LIVE_FOLLOWED_H

#include "tools/import/event_maker.h"
#include "tools/import/live/follower.h"
#include "tools/import/live/recall.h"
#include "tools/import/live/tail.h"

/* A call whose return is yet to be read. */
struct eeg_open_call {
	struct eeg_recalled call;
	uint64_t offset;   /* in the file */
	bool covers;	   /* accelerator calls inside it are nested */
	bool is_in_flight; /* it was its thread's last record when the process
			      ended */
	bool is_announced; /* to a sink that wants places */
	struct eeg_record_place place;
};

struct eeg_followed {
	char *path;
	struct eeg_process_input *input;
	struct eeg_process_header header;
	struct eeg_tail tail;
	struct eeg_recall recall;
	struct eeg_event_maker maker;
	EEG_LIST(struct eeg_open_call) open_calls;
	eeg_recalled_calls in_flight;
	uint64_t missed_blocks;
	eeg_bytes early_returns; /* records whose calls may come with the next
				    look */
	struct eeg_map fold_counts; /* by the counter's offset in the file */
	int64_t offset_ns;	    /* from its clock to ours */
	bool is_running;
	bool has_ended;
	bool is_presumed_ended;
	bool was_ending; /* an exec may yet fail */
	bool is_new;
	bool has_clock;
};

/* NULL on failure, with the trace's error set. */
struct eeg_followed *eeg_followed_open(struct eeg_trace *trace,
				       const char *path);

/* Gives it rows in a fresh trace, in place of those in `old`. */
bool eeg_followed_move(struct eeg_followed *process, struct eeg_trace *trace,
		       const struct eeg_trace *old);

/* Reads its header and definitions, and finds its new blocks. */
void eeg_followed_refresh(struct eeg_followed *process,
			  const struct eeg_follower *follower);
void eeg_followed_define(struct eeg_followed *process);

/* Gives the new events to the sink, and then those that are in flight. */
void eeg_followed_read(struct eeg_followed *process,
		       const struct eeg_follower *follower,
		       const struct eeg_live_sink *sink);

/* Adds what it recalls. An id is 0 for a lock that was taken before the last
 * look, or else 1. */
void eeg_followed_recall(struct eeg_followed *process, eeg_events *events);

/* It is read no further. */
static inline void eeg_followed_drop(struct eeg_followed *process)
{
	process->has_clock = process->is_running = false;
}

void eeg_followed_free(struct eeg_followed *process);

#endif
