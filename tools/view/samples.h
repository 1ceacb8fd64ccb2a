/* SPDX-License-Identifier: Apache-2.0 */
/* The samples of a tile's threads, thinned to what its width can show. */
#ifndef EEG_TOOLS_VIEW_SAMPLES_H
#define EEG_TOOLS_VIEW_SAMPLES_H

#include "tools/view/tile.h"

/*
 * Three fields. "samples" has a flat list for each thread: from, duration,
 * stack, and how many samples that one stands for. "stacks" gives each stack's
 * caller and place, without start-up, and "places" each place's frames,
 * innermost first.
 *
 * Returns how far a sample may lie from its time; 0 if all were read.
 */
int64_t eeg_put_samples(struct eeg_json *json, const struct eeg_scene *scene,
			const struct eeg_tile_query *query);

#endif
