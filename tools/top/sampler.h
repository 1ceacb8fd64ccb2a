/* SPDX-License-Identifier: Apache-2.0 */
/* Writing a snapshot of some traces on this machine, again and again. */
#ifndef EEG_TOOLS_TOP_SAMPLER_H
#define EEG_TOOLS_TOP_SAMPLER_H

#include <stdio.h>

#include "tools/common/command.h"

/* The first line, which says that the traces can be read. */
#define EEG_GREETING "{}"

struct eeg_sampling {
	int64_t interval_ns;
	bool once;
	bool wants_history;
};

/* Until `out` fails. A trace that cannot grow gets one snapshot. Prints errors.
 */
bool eeg_sample(FILE *out, char **paths, int count,
		const struct eeg_sampling *sampling);

#endif
