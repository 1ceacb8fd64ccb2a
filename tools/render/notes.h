/* SPDX-License-Identifier: Apache-2.0 */
/* A trace's notes, in one line for each kind. */
#ifndef EEG_TOOLS_RENDER_NOTES_H
#define EEG_TOOLS_RENDER_NOTES_H

#include "tools/trace/trace.h"

typedef EEG_LIST(char *) eeg_note_lines;

/*
 * Of the notes from row `first` on. A line is the first note of its kind, with
 * the count if there are more. The caller frees each line, and the list.
 */
eeg_note_lines eeg_sum_up_notes(const struct eeg_trace *trace, eeg_ref first);

#endif
