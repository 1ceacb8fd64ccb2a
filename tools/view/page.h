/* SPDX-License-Identifier: Apache-2.0 */
/* One page that holds the viewer and a scene, and needs no server. */
#ifndef EEG_TOOLS_VIEW_PAGE_H
#define EEG_TOOLS_VIEW_PAGE_H

#include "tools/view/study.h"

/* The study must have ended. */
void eeg_put_page(FILE *out, struct eeg_scene *scene, struct eeg_study *study);

#endif
