/* SPDX-License-Identifier: Apache-2.0 */
/* Totals by process, thread, call, stack and peer. Lists are worst first. */
#ifndef EEG_TOOLS_ANALYSIS_SUMMARY_H
#define EEG_TOOLS_ANALYSIS_SUMMARY_H

#include "tools/analysis/devices.h"
#include "tools/analysis/spans.h"
#include "tools/graph/reader.h"
#include "tools/trace/activity.h"

struct eeg_call_total {
	eeg_ref process; /* 0 for the whole trace */
	const char *name;
	uint64_t count; /* with the folded calls; times cover the others */
	uint64_t folded;
	int64_t total_ns;
	/* Of a process only. */
	int64_t within_ns; /* the part of the total that lies in the window */
	uint64_t unfinished;
	int64_t unfinished_ns; /* it does not count for order */
	struct eeg_histogram durations;
};

struct eeg_stack_total {
	eeg_ref process;
	eeg_ref site;
	bool unfinished;
	uint64_t count;
	int64_t total_ns;
	int64_t within_ns;
	int64_t max_ns;
	size_t call_index;
};

struct eeg_thread_total {
	uint64_t calls;
	int64_t first_ts;
	int64_t last_ts;
	int64_t activity_ns[EEG_ACTIVITY_COUNT];
	int64_t recorder_ns; /* beside those */
	bool seen;
};

struct eeg_sample_total {
	eeg_ref thread;
	eeg_ref site;
	uint64_t count;
	int64_t ns; /* of CPU time */
};

typedef EEG_LIST(struct eeg_sample_total) eeg_sample_totals;

void eeg_sort_sample_totals(eeg_sample_totals *totals);

struct eeg_peer_total {
	eeg_ref process;
	eeg_ref peer_process; /* 0 if it was not traced */
	eeg_ref channel;      /* one that leads there */
	uint64_t sent;
	uint64_t received;
	uint64_t matched;
};

struct eeg_process_total {
	eeg_ref process;
	uint64_t calls;
	uint64_t threads;
	int64_t total_ns;
};

struct eeg_summary {
	EEG_LIST(struct eeg_process_total) processes;
	EEG_LIST(struct eeg_call_total) calls; /* of the whole trace */
	EEG_LIST(struct eeg_call_total)
	process_calls; /* by process, then time */
	EEG_LIST(struct eeg_stack_total) stacks;
	EEG_LIST(struct eeg_peer_total) peers;
	eeg_sample_totals samples;
	struct eeg_thread_total *threads; /* by row */
	struct eeg_devices devices;
	struct eeg_span_totals spans;
	uint64_t call_count;
	uint64_t folded;
	uint64_t cut_stacks; /* calls whose stacks could not be followed to the
				end */
	uint64_t messages;
	uint64_t early_messages; /* they arrive before they are sent */
	uint64_t lost_calls;
	/* Children that were waited for, but left no file. */
	uint64_t unseen_children;
};

/* `progress_ts` may be NULL. If the trace has no graph yet, one pass may serve
 * both. */
void eeg_summarise(struct eeg_summary *summary, struct eeg_trace *trace,
		   const struct eeg_selection *selection, int64_t *progress_ts);

/* The same in steps. Each thread's events come in order, and so do a device's.
 */
struct eeg_summariser *
eeg_summariser_new(struct eeg_summary *summary, struct eeg_trace *trace,
		   const struct eeg_selection *selection);
void eeg_summariser_add(struct eeg_summariser *summariser,
			const struct eeg_event *event, const eeg_links *links);
void eeg_summariser_fold(struct eeg_summariser *summariser,
			 const struct eeg_fold *fold);
/* Frees the summariser. */
void eeg_summariser_finish(struct eeg_summariser *summariser);

/* One process's part of ->process_calls. */
const struct eeg_call_total *eeg_calls_of(const struct eeg_summary *summary,
					  eeg_ref process, size_t *count);

void eeg_summary_free(struct eeg_summary *summary);

#endif
