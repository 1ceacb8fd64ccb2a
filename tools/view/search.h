/* SPDX-License-Identifier: Apache-2.0 */
/* Finding events by the name of their call, span or kernel, or of a function
 * in their stack. */
#ifndef EEG_TOOLS_VIEW_SEARCH_H
#define EEG_TOOLS_VIEW_SEARCH_H

#include "tools/view/scene.h"

struct eeg_search {
	const char *text;
	bool backwards;
	/* It starts just past this event; with an id of 0, at this time. */
	int64_t ts;
	uint64_t id;
	size_t skip; /* blocks that earlier tries have searched */
};

/*
 * An object. "sites" are those that match. "id" is the event, or 0; if "skip"
 * is there too, the search has yet to finish.
 */
void eeg_put_search(struct eeg_json *json, struct eeg_scene *scene,
		    const struct eeg_search *search);

#endif
