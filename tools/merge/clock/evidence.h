/* SPDX-License-Identifier: Apache-2.0 */
/* Keeps what an alignment rested on, so that a cut file aligns the same again.
 */
#ifndef EEG_TOOLS_MERGE_CLOCK_EVIDENCE_H
#define EEG_TOOLS_MERGE_CLOCK_EVIDENCE_H

#include "tools/merge/clock/hull.h"

/* Adds the trace's ->evidence, which came from cut inputs, to the hulls. */
void eeg_load_evidence(const struct eeg_trace *trace, struct eeg_hulls *hulls);

/* Replaces ->evidence. */
void eeg_store_evidence(struct eeg_trace *trace, const struct eeg_hulls *hulls);

#endif
