/* SPDX-License-Identifier: Apache-2.0 */
/* What a trace lacks, and why. An empty list means that it is complete. */
#ifndef EEG_TOOLS_RENDER_DIAGNOSTICS_H
#define EEG_TOOLS_RENDER_DIAGNOSTICS_H

#include "tools/analysis/summary.h"

struct eeg_diagnostic {
	const char *kind; /* a stable word, for scripts */
	char *text;	  /* a sentence, with names from the trace in it */
	bool serious;	  /* worth a warning from any tool */
};

typedef EEG_LIST(struct eeg_diagnostic) eeg_diagnostics;

/* It reads all the events, unless it is given their summary. */
eeg_diagnostics eeg_find_diagnostics(struct eeg_trace *trace,
				     const struct eeg_selection *selection,
				     const struct eeg_summary *summary);

/* For what must come at once: without what only the events can show. */
eeg_diagnostics
eeg_find_quick_diagnostics(const struct eeg_trace *trace,
			   const struct eeg_selection *selection);

void eeg_diagnostics_free(eeg_diagnostics *diagnostics);

/* A part of finding them. `devices` may be NULL. */
void eeg_find_hook_diagnostics(eeg_diagnostics *diagnostics,
			       const struct eeg_trace *trace,
			       const struct eeg_selection *selection,
			       const struct eeg_devices *devices);

#endif
