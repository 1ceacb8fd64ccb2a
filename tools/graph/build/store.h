/* SPDX-License-Identifier: Apache-2.0 */
/* Writing the graph's chunks to a scratch file. */
#ifndef EEG_TOOLS_GRAPH_BUILD_STORE_H
#define EEG_TOOLS_GRAPH_BUILD_STORE_H

#include "tools/graph/codec.h"

struct eeg_store;

/* Drops the trace's graph. One that is `in_memory` needs no TMPDIR. */
struct eeg_store *eeg_store_new(struct eeg_trace *trace, bool in_memory);

void eeg_store_segment(struct eeg_store *store, enum eeg_layer layer,
		       eeg_ref owner, const struct eeg_segment *segment);
void eeg_store_link(struct eeg_store *store, const struct eeg_link *link);

/* Makes it the trace's graph, and frees the store. After a failure the graph is
 * empty, and the trace has a note. */
bool eeg_store_finish(struct eeg_store *store);

#endif
