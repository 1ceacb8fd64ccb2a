/* SPDX-License-Identifier: Apache-2.0 */
/* The slowest trees of a study, and a sample of one service's for the plot. */
#ifndef EEG_TOOLS_VIEW_REQUESTS_H
#define EEG_TOOLS_VIEW_REQUESTS_H

#include "tools/analysis/serving.h"
#include "tools/render/json_writer.h"

void eeg_put_viewed_requests(struct eeg_json *json,
			     const struct eeg_serving *serving);

#endif
