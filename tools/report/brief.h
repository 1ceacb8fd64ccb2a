/* SPDX-License-Identifier: Apache-2.0 */
#ifndef EEG_TOOLS_REPORT_BRIEF_H
#define EEG_TOOLS_REPORT_BRIEF_H

#include "tools/report/parts.h"

void eeg_put_evidence(const struct eeg_report *report,
		      const struct eeg_findings *findings);

/* Every serious one, and a few of the others. */
void eeg_put_chief_lacks(const eeg_diagnostics *diagnostics);

#endif
