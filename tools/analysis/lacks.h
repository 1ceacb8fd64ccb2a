/* SPDX-License-Identifier: Apache-2.0 */
/* What a trace lacks, and why. An empty list means that it is complete. */
#ifndef EEG_TOOLS_ANALYSIS_LACKS_H
#define EEG_TOOLS_ANALYSIS_LACKS_H

#include "tools/analysis/summary.h"

struct eeg_lack {
	const char *kind; /* a stable word, for scripts */
	char *text;	  /* a sentence, with names from the trace in it */
	bool serious;	  /* worth a warning from any tool */
};

typedef EEG_LIST(struct eeg_lack) eeg_lacks;

/* `summary` may be NULL; what only the events can show is then left out. */
eeg_lacks eeg_find_lacks(const struct eeg_trace *trace,
			 const struct eeg_selection *selection,
			 const struct eeg_summary *summary);

void eeg_lacks_free(eeg_lacks *lacks);

/* A part of finding them. `devices` may be NULL. */
void eeg_find_hook_lacks(eeg_lacks *lacks, const struct eeg_trace *trace,
			 const struct eeg_selection *selection,
			 const struct eeg_devices *devices);

#endif
