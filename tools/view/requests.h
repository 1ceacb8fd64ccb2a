/* SPDX-License-Identifier: Apache-2.0 */
/* The slowest request trees, as the page lists them. */
#ifndef EEG_TOOLS_VIEW_REQUESTS_H
#define EEG_TOOLS_VIEW_REQUESTS_H

#include "tools/view/scene.h"

/* Further fields of a study. */
void eeg_put_viewed_requests(struct eeg_json *json,
			     const struct eeg_scene *scene,
			     const struct eeg_selection *selection);

#endif
