/* SPDX-License-Identifier: Apache-2.0 */
/* The questions that the page asks. */
#ifndef EEG_TOOLS_VIEW_ROUTES_H
#define EEG_TOOLS_VIEW_ROUTES_H

#include "tools/view/study.h"

#define EEG_RANGE_STUDIES 2

/* Set ->scene, start ->whole, and zero the rest. */
struct eeg_viewer {
	struct eeg_scene *scene;
	struct eeg_study whole;
	struct eeg_study ranges[EEG_RANGE_STUDIES];
	size_t ranges_started;
};

struct eeg_request {
	const char *route;
	/* NULL if it has no such parameter. */
	const char *(*parameter)(void *connection, const char *name);
	void *connection;
	char *complaint; /* set if it makes no sense; the caller frees it */
};

/* Writes JSON. False if there is no such route. */
bool eeg_answer(FILE *out, struct eeg_viewer *viewer,
		struct eeg_request *request);

/* The fields of the event, and its thread's and site's rows. */
void eeg_put_viewed_event(struct eeg_json *json, const struct eeg_trace *trace,
			  const struct eeg_event *event);

void eeg_viewer_free(struct eeg_viewer *viewer);

#endif
