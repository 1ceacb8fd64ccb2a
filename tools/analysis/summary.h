/* SPDX-License-Identifier: Apache-2.0 */
/* Totals by process, thread, call, stack and peer. Lists are worst first. */
#ifndef EEG_TOOLS_ANALYSIS_SUMMARY_H
#define EEG_TOOLS_ANALYSIS_SUMMARY_H

#include "tools/analysis/devices.h"
#include "tools/analysis/spans.h"
#include "tools/trace/reader.h"

/* What a thread's time went on. */
enum eeg_activity {
	EEG_ACTIVITY_OUTSIDE, /* of any recorded call */
	EEG_ACTIVITY_LOCKS,
	EEG_ACTIVITY_WAITING,
	EEG_ACTIVITY_SLEEPING,
	EEG_ACTIVITY_POLLING,
	EEG_ACTIVITY_MESSAGES,
	EEG_ACTIVITY_FILES,
	EEG_ACTIVITY_COPYING,
	EEG_ACTIVITY_DEVICES,
	EEG_ACTIVITY_COUNT,
};

struct eeg_call_total {
	eeg_ref process; /* 0 for the whole trace */
	const char *name;
	uint64_t count; /* with the folded calls; times cover the others */
	uint64_t folded;
	int64_t total_ns;
	int64_t unfinished_ns; /* of a process only; it does not count for order
				*/
	struct eeg_histogram durations; /* of a process only */
};

struct eeg_stack_total {
	eeg_ref process;
	eeg_ref site;
	bool unfinished;
	uint64_t count;
	int64_t total_ns;
	int64_t max_ns;
	size_t call_index;
};

struct eeg_thread_total {
	uint64_t calls;
	int64_t first_ts;
	int64_t last_ts;
	int64_t activity_ns[EEG_ACTIVITY_COUNT];
	bool seen;
};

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

/* Shares a pass over the trace. It is given the last, NULL, event too. */
typedef void eeg_observer(void *context, const struct eeg_reader *reader,
			  const struct eeg_event *event);

/* `observe` may be NULL. */
void eeg_summarise(struct eeg_summary *summary, struct eeg_trace *trace,
		   const struct eeg_selection *selection, eeg_observer *observe,
		   void *context);

/* One process's part of ->process_calls. */
const struct eeg_call_total *eeg_calls_of(const struct eeg_summary *summary,
					  eeg_ref process, size_t *count);

void eeg_summary_free(struct eeg_summary *summary);

#endif
