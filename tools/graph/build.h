/* SPDX-License-Identifier: Apache-2.0 */
/* Building a trace's graph, in place of any that it has. */
#ifndef EEG_TOOLS_GRAPH_BUILD_H
#define EEG_TOOLS_GRAPH_BUILD_H

#include "tools/graph/link.h"

/* Shares the pass. It is given what eeg_reader_next() and eeg_reader_links()
 * would give, to the last, NULL, event. */
typedef void eeg_observer(void *context, const struct eeg_event *event,
			  const eeg_links *links);

/* `observe` may be NULL. False if the graph cannot be stored; the trace then
 * has a note. */
bool eeg_build_graph(struct eeg_trace *trace, eeg_observer *observe,
		     void *context);

/*
 * From these, which are in order, and not the trace's own. One whose id is 0 is
 * only background: it may end a wait, but is none itself.
 */
void eeg_build_graph_over(struct eeg_trace *trace, eeg_events *events);

#endif
