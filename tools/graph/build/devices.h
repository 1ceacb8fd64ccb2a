/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Links each piece of device work to its launch and to what its stream was told
 * to wait for, and each wait for a device to the last work that it waited for,
 * while events go by in time order.
 */
#ifndef EEG_TOOLS_GRAPH_BUILD_DEVICES_H
#define EEG_TOOLS_GRAPH_BUILD_DEVICES_H

#include "tools/graph/graph.h"

struct eeg_device_linker;

/* Marks a launch or a wait that is made inside another, as under a runtime's.
 */
static inline void eeg_note_nesting(struct eeg_event *event,
				    int64_t *covered_until)
{
	if (!eeg_kind_calls_device(event->kind) ||
	    event->kind == EEG_KIND_DEVICE_CALL)
		return;
	event->nested = event->ts < *covered_until;
	*covered_until = EEG_MAX(*covered_until, event->ts + event->dur);
}

struct eeg_device_linker *eeg_device_linker_new(const struct eeg_trace *trace);

struct eeg_device_verdict {
	/* Of a call. */
	bool may_wait;
	bool is_doubtful; /* it did only if some work is linked to it */
	/* Of work: the end of what it had to wait for on another queue. Its
	 * track is 0 if there is none. */
	struct eeg_edge after;
};

/* Takes calls to devices, and their work. Sets ->nested. */
struct eeg_device_verdict
eeg_device_linker_feed(struct eeg_device_linker *linker,
		       struct eeg_event *event, eeg_links *links);

/* Adds the links of the waits that ended before `ts`; false if none is left. */
bool eeg_device_linker_settle(struct eeg_device_linker *linker, int64_t ts,
			      eeg_links *links);

void eeg_device_linker_free(struct eeg_device_linker *linker);

#endif
