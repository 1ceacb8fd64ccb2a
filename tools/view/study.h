/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The analyses of the whole scene, or of a range of it. Each runs in a child
 * process, so that the timeline stays quick and a study can be abandoned.
 */
#ifndef EEG_TOOLS_VIEW_STUDY_H
#define EEG_TOOLS_VIEW_STUDY_H

#include <sys/types.h>

#include "tools/analysis/path.h"
#include "tools/view/scene.h"

/* A step's cause is its index, above these bits of its activity. */
#define EEG_STEP_ACTIVITY_BITS 8

/* In memory that the child shares. */
struct eeg_study_progress {
	int64_t ts;
	int64_t grain_ns;	/* of the chain */
	uint64_t findings_size; /* they come first in the JSON, and long before
				   the rest */
	int error;
};

struct eeg_study {
	int64_t from_ts;
	int64_t to_ts;
	pid_t child; /* 0 once it has ended */
	int json_fd;
	int chain_fd;
	struct eeg_study_progress *progress;
	/* Once it has ended. */
	char *json;
	EEG_LIST(struct eeg_path_step) chain;
	int64_t grain_ns;
	char *failure;
};

/* A `to_ts` of 0 stands for the whole scene. */
void eeg_study_start(struct eeg_study *study, struct eeg_scene *scene,
		     int64_t from_ts, int64_t to_ts);

/* Takes in what the child has done so far, or waits for all of it. */
void eeg_study_update(struct eeg_study *study, bool wait);

/* Its results, its progress or its failure. */
void eeg_put_study(struct eeg_json *json, const char *key,
		   const struct eeg_study *study);

/* It may be zeroed, or still running. */
void eeg_study_free(struct eeg_study *study);

/* The child's work. A failure leaves errno set. */
bool eeg_analyse(struct eeg_study *study, struct eeg_scene *scene,
		 bool is_whole);

#endif
