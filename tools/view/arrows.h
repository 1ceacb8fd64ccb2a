/* SPDX-License-Identifier: Apache-2.0 */
/* Links and the critical path's hand-overs, as the page draws them. */
#ifndef EEG_TOOLS_VIEW_ARROWS_H
#define EEG_TOOLS_VIEW_ARROWS_H

#include "tools/view/tile.h"

void eeg_put_arrow(struct eeg_json *json, const struct eeg_link *link);

/* Further fields of a tile. "arrows" is null where there are too many to tell
 * apart; "delays" are the path's longest stays on one thread. */
void eeg_put_arrows(struct eeg_json *json, struct eeg_trace *trace,
		    const struct eeg_scene *scene,
		    const struct eeg_tile_query *query);
void eeg_put_delays(struct eeg_json *json, const struct eeg_tile_query *query);

/* A further field, "links": those that begin or end at the event. */
void eeg_put_links_of(struct eeg_json *json, struct eeg_trace *trace,
		      const struct eeg_event *event);

/* The last link that led to the event, or to its thread before it. */
bool eeg_find_last_link(struct eeg_trace *trace, const struct eeg_event *event,
			struct eeg_link *found);

#endif
