/* SPDX-License-Identifier: Apache-2.0 */
/* The part of a trace that --from, --to, --host, --pid and --run pick. */
#ifndef EEG_TOOLS_TRACE_SELECTION_H
#define EEG_TOOLS_TRACE_SELECTION_H

#include "tools/trace/event.h"

#define EEG_LAST_RUN UINT64_MAX

/* Zeroed picks everything. An event is in if any moment of it is. */
struct eeg_selection {
	int64_t from_ns;
	int64_t to_ns; /* exclusive; 0 for the end */
	EEG_LIST(char *) hosts;
	EEG_LIST(uint64_t) pids;
	uint64_t run;
};

bool eeg_selection_has_window(const struct eeg_selection *selection);
bool eeg_selection_is_all(const struct eeg_selection *selection);

bool eeg_selects_process(const struct eeg_selection *selection,
			 const struct eeg_trace *trace,
			 const struct eeg_process *process);

static inline bool eeg_selects_time(const struct eeg_selection *selection,
				    int64_t ts, int64_t dur)
{
	return (!selection->from_ns || ts + dur >= selection->from_ns) &&
	       (!selection->to_ns || ts < selection->to_ns);
}

/* Fails if it names a host, pid or run that the trace does not have. It puts
 * the number in place of EEG_LAST_RUN. */
bool eeg_selection_check(struct eeg_selection *selection,
			 struct eeg_trace *trace);

void eeg_selection_free(struct eeg_selection *selection);

#endif
