/* SPDX-License-Identifier: Apache-2.0 */
/* Time by process and stack, for the profile formats. */
#ifndef EEG_TOOLS_EXPORT_WEIGHTS_H
#define EEG_TOOLS_EXPORT_WEIGHTS_H

#include "tools/export/exporters.h"

struct eeg_weighed_site {
	eeg_ref process;
	eeg_ref site;
	uint64_t count;
	int64_t ns;
};

typedef EEG_LIST(struct eeg_weighed_site) eeg_weighed_sites;

/* The caller frees the list. */
eeg_weighed_sites eeg_weigh_sites(const struct eeg_export *job);

/* Running time is spent in the stack itself, not in the call at its end. */
static inline bool eeg_weight_has_call(enum eeg_weight weight)
{
	return weight != EEG_WEIGHT_RUNNING;
}

#endif
