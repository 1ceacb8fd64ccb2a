/* SPDX-License-Identifier: Apache-2.0 */
/* The events of all hosts, in order of their aligned start. */
#ifndef EEG_TOOLS_TRACE_EVENT_STREAM_H
#define EEG_TOOLS_TRACE_EVENT_STREAM_H

#include "tools/trace/selection.h"

struct eeg_event_stream;

/* It reads the blocks that reach into the selection's window, whole. */
struct eeg_event_stream *
eeg_event_stream_new(struct eeg_trace *trace,
		     const struct eeg_selection *selection);

/* Valid until the next call; NULL at the end. */
struct eeg_event *eeg_event_stream_next(struct eeg_event_stream *stream);

/* Whether that event of that host may be yet to come. */
bool eeg_event_is_ahead(const struct eeg_event_stream *stream, eeg_ref host,
			uint64_t id);

void eeg_event_stream_free(struct eeg_event_stream *stream);

#endif
