/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Lists of stretches of time that are written forwards and then read backwards,
 * once. All but the latest of each go to a temporary file.
 */
#ifndef EEG_TOOLS_ANALYSIS_PATH_TRACKS_H
#define EEG_TOOLS_ANALYSIS_PATH_TRACKS_H

#include <stdbool.h>
#include <stdint.h>

#include "tools/base/list.h"

/* What its fields mean is up to the user. */
struct eeg_stretch {
	int64_t from;
	int64_t to;
	int64_t woken;
	uint32_t site;
	uint32_t other;
	uint32_t detail;
	uint8_t type;
	uint8_t state;
	uint8_t basis;
};

/* Zeroed is empty. */
struct eeg_track {
	EEG_LIST(struct eeg_stretch) latest;
	uint64_t spilled; /* the offset at which its last chunk ends, or 0 */
};

/* Likewise. */
struct eeg_spill {
	int fd;
	uint64_t size;
	int error; /* an errno; stretches are missing */
};

void eeg_track_add(struct eeg_spill *spill, struct eeg_track *track,
		   const struct eeg_stretch *stretch);

/* Replaces the one with the same ->to, if there is one, but keeps its ->from.
 */
void eeg_track_amend(struct eeg_spill *spill, struct eeg_track *track,
		     const struct eeg_stretch *amended);

/* The last that begins before `ts`, or NULL. Those after it are dropped. */
struct eeg_stretch *eeg_track_before(struct eeg_spill *spill,
				     struct eeg_track *track, int64_t ts);

void eeg_spill_close(struct eeg_spill *spill);

#endif
