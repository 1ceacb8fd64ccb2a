/* SPDX-License-Identifier: Apache-2.0 */
/* The formats of eeg-export. Each writes to ->out, or fails with the trace's
 * error. */
#ifndef EEG_TOOLS_EXPORT_EXPORTERS_H
#define EEG_TOOLS_EXPORT_EXPORTERS_H

#include "tools/analysis/requests.h"
#include "tools/common/tables/schema.h"

enum eeg_weight {
	EEG_WEIGHT_CALLS,
	EEG_WEIGHT_WAITING,
	EEG_WEIGHT_RUNNING,
	EEG_WEIGHTS,
};

struct eeg_export {
	struct eeg_trace *trace;
	const struct eeg_selection *selection;
	struct eeg_tree_sampling sampling;
	FILE *out; /* its errors are the caller's to report */
	char *url; /* in place of that */
	const char *authorities;
	enum eeg_weight weight;
	enum eeg_sheet_id sheet;
	bool wants_events; /* rather than requests, where either would do */
};

bool eeg_export_perfetto(const struct eeg_export *job);
bool eeg_export_chrome(const struct eeg_export *job);
bool eeg_export_otlp(const struct eeg_export *job);
bool eeg_export_pprof(const struct eeg_export *job);
bool eeg_export_folded(const struct eeg_export *job);
bool eeg_export_csv(const struct eeg_export *job);
bool eeg_export_sqlite(const struct eeg_export *job);

#endif
