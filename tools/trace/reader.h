/* SPDX-License-Identifier: Apache-2.0 */
/* The events of all hosts in order of their aligned start, with their links. */
#ifndef EEG_TOOLS_TRACE_READER_H
#define EEG_TOOLS_TRACE_READER_H

#include "tools/trace/selection.h"
#include "tools/trace/wait.h"

struct eeg_reader;

/* Both must outlive the reader. Damage that it meets becomes notes. */
struct eeg_reader *eeg_reader_new(struct eeg_trace *trace,
				  const struct eeg_selection *selection);

typedef EEG_LIST(struct eeg_event) eeg_events;

/* Reads these, which are in order, in place of the trace's own. One with an id
 * of 0 is only background: it is given, but gets no wait and no link. */
struct eeg_reader *eeg_reader_over(struct eeg_trace *trace, eeg_events *events);

/* Includes the recorder's marks. Valid until the next call; NULL at the end. */
const struct eeg_event *eeg_reader_next(struct eeg_reader *reader);

/* Those that the last call learned of, even if it gave NULL. Both ends are
 * read. */
const eeg_links *eeg_reader_links(const struct eeg_reader *reader);

/*
 * Likewise. These waits ended before the event began; those that never did, or
 * not within the selection, come last.
 */
const eeg_waits *eeg_reader_waits(const struct eeg_reader *reader);
const eeg_holds *eeg_reader_holds(const struct eeg_reader *reader);
const eeg_members *eeg_reader_members(const struct eeg_reader *reader);

void eeg_reader_free(struct eeg_reader *reader);

#endif
