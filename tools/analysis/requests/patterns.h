/* SPDX-License-Identifier: Apache-2.0 */
/* The numbers behind the usual patterns, from a service's samples. */
#ifndef EEG_TOOLS_ANALYSIS_REQUESTS_PATTERNS_H
#define EEG_TOOLS_ANALYSIS_REQUESTS_PATTERNS_H

#include "tools/analysis/serving.h"

/* Sets what is known of the threads that answered. */
void eeg_find_servers(struct eeg_blame *blame,
		      const struct eeg_requests *requests);

/* And of the calls that its function made. */
void eeg_find_calls(struct eeg_blamed *blamed,
		    const struct eeg_requests *requests,
		    const struct eeg_service *service);

#endif
