/* SPDX-License-Identifier: Apache-2.0 */
/* The numbers behind the usual patterns, from a service's samples. */
#ifndef EEG_TOOLS_ANALYSIS_REQUESTS_PATTERNS_H
#define EEG_TOOLS_ANALYSIS_REQUESTS_PATTERNS_H

#include "tools/analysis/serving.h"

uint64_t eeg_count_answerers(const struct eeg_requests *requests,
			     const struct eeg_service *service);

/* Sets what is known of the threads that its requests were queued for. */
void eeg_find_workers(struct eeg_blamed *blamed,
		      const struct eeg_requests *requests,
		      const struct eeg_service *service);

/* And of the calls that its function made. */
void eeg_find_calls(struct eeg_blamed *blamed,
		    const struct eeg_requests *requests,
		    const struct eeg_service *service);

#endif
