/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Finds what ended each wait, while a trace's events go by in time order.
 *
 * A wait is settled just before the first event that starts after its end. By
 * then its waker has been seen, and nothing later has.
 */
#ifndef EEG_TOOLS_TRACE_WAKE_WAKE_LINKER_H
#define EEG_TOOLS_TRACE_WAKE_WAKE_LINKER_H

#include "tools/trace/linker.h"
#include "tools/trace/wait.h"

struct eeg_wake_linker;

/* Where it adds what it learns. */
struct eeg_wake_results {
	eeg_links links;
	eeg_waits waits;
	eeg_holds holds;
	eeg_members members;
};

/* Calls that last until `horizon`, unless that is 0, count as unfinished. */
struct eeg_wake_linker *eeg_wake_linker_new(struct eeg_trace *trace,
					    const struct eeg_linker *messages,
					    int64_t horizon,
					    struct eeg_wake_results *results);

/* For each event, in this order. Feeding sets ->is_wait. */
void eeg_wake_linker_settle(struct eeg_wake_linker *linker, int64_t ts);
void eeg_wake_linker_feed(struct eeg_wake_linker *linker,
			  struct eeg_event *event, bool wanted);

/* Tells it of another linker's link, before the wait at its end is settled. */
void eeg_wake_linker_learn(struct eeg_wake_linker *linker,
			   const struct eeg_link *link);

/* Adds the waits that never ended. */
void eeg_wake_linker_finish(struct eeg_wake_linker *linker);

void eeg_wake_linker_free(struct eeg_wake_linker *linker);

#endif
