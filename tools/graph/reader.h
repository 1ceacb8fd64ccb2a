/* SPDX-License-Identifier: Apache-2.0 */
/* The selected events in order of their aligned start, with the graph's links
 * between them. */
#ifndef EEG_TOOLS_GRAPH_READER_H
#define EEG_TOOLS_GRAPH_READER_H

#include "tools/graph/link.h"
#include "tools/trace/selection.h"

struct eeg_reader;

/* Both must outlive the reader. Damage that it meets becomes notes. */
struct eeg_reader *eeg_reader_new(struct eeg_trace *trace,
				  const struct eeg_selection *selection);

/* Includes the recorder's marks. Valid until the next call; NULL at the end. */
const struct eeg_event *eeg_reader_next(struct eeg_reader *reader);

/*
 * Those that the last call brought, even if it gave NULL. Each comes once both
 * of its ends have been read, and no later than the first event after its
 * arrival.
 */
const eeg_links *eeg_reader_links(const struct eeg_reader *reader);

void eeg_reader_free(struct eeg_reader *reader);

#endif
