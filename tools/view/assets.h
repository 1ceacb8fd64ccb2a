/* SPDX-License-Identifier: Apache-2.0 */
/* The files of tools/view/web/, inside the binary. */
#ifndef EEG_TOOLS_VIEW_ASSETS_H
#define EEG_TOOLS_VIEW_ASSETS_H

#include <stddef.h>

struct eeg_asset {
	const char *name;
	const char *text;
};

/* Ends with a zeroed one. */
extern const struct eeg_asset eeg_assets[];

/* NULL if there is none. */
const struct eeg_asset *eeg_find_asset(const char *name);

const char *eeg_asset_type(const struct eeg_asset *asset);

#endif
