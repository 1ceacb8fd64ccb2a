/* SPDX-License-Identifier: Apache-2.0 */
/* A trace that is open for viewing, and its tracks. */
#ifndef EEG_TOOLS_VIEW_SCENE_H
#define EEG_TOOLS_VIEW_SCENE_H

#include "tools/render/json_writer.h"
#include "tools/trace/selection.h"
#include "tools/trace/zoom/zoom.h"
#include "tools/view/charts.h"

struct eeg_extent_of_thread {
	int64_t first_ts;
	int64_t last_ts;
	unsigned lanes;	     /* for calls and spans */
	unsigned tall_lanes; /* that spans and accelerator calls need */
	bool has_switches;
	bool has_spans;
	bool is_shown;
};

struct eeg_scene {
	struct eeg_trace *trace;
	const struct eeg_selection *selection;
	const char *title;
	struct eeg_seeker seeker;
	struct eeg_zoom *zoom;
	uint8_t *kinds; /* by site; see eeg_shown_activity() */
	struct eeg_extent_of_thread *threads;
	struct eeg_chart *charts; /* by thread */
	unsigned *cpus;		  /* by host: how many have rows */
	int64_t from_ts;
	int64_t to_ts;
	uint64_t events;
};

/* Set the first three, and zero the rest. False, and needs no closing, if the
 * trace lacks zoom summaries. */
bool eeg_scene_open(struct eeg_scene *scene);
void eeg_scene_close(struct eeg_scene *scene);

/* Hosts, processes and threads, and what the trace lacks. */
void eeg_put_outline(struct eeg_json *json, const char *key,
		     const struct eeg_scene *scene);

/* A span of a training job is shown by its kind. */
enum eeg_activity eeg_shown_activity(struct eeg_scene *scene, eeg_ref site,
				     enum eeg_activity activity);

#endif
