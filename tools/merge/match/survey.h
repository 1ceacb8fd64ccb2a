/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Where the recorded bytes of one side lie in the real stream.
 *
 * A checkpoint gives the difference between the kernel's count and ours.
 * Between two that agree, every byte was recorded. Between two that do not,
 * bytes went past the hooks and nothing can be placed. Before the first and
 * after the last, the nearest is believed unless that has ever happened. Calls
 * that overlap in time reached the kernel in an unknown order, and are left
 * out.
 */
#ifndef EEG_TOOLS_MERGE_MATCH_SURVEY_H
#define EEG_TOOLS_MERGE_MATCH_SURVEY_H

#include "tools/merge/match/journal.h"

struct eeg_stretch {
	uint64_t from; /* positions */
	uint64_t to;
	uint64_t shift; /* added to a position, it gives the stream offset */
	bool inferred;
};

/*
 * A pipe or Unix socket has no byte counts, but a receiver can see how much
 * is queued. That is a checkpoint for the sender, in the receiver's offsets.
 */
struct eeg_queue_reading {
	int64_t start_ns;
	int64_t end_ns;
	uint64_t offset;
};

typedef EEG_LIST(struct eeg_queue_reading) eeg_queue_readings;

struct eeg_survey {
	EEG_LIST(struct eeg_stretch)
	stretches; /* in order; never overlapping */
	eeg_queue_readings readings;
	uint64_t end; /* the last position */
	uint64_t end_offset;
	bool end_is_inferred;
	bool had_checkpoint;
	bool had_gap;
	unsigned mismatches;
};

enum eeg_survey_role {
	EEG_SURVEY_COUNTED, /* TCP, and any sender */
	EEG_SURVEY_LOCAL_RECEIVER,
	EEG_SURVEY_FROM_ZERO, /* a sender taken to have started with its
				 receiver */
};

/* `readings` may be NULL. */
void eeg_survey_side(struct eeg_survey *survey, struct eeg_traffic *traffic,
		     const struct eeg_journal *journal,
		     enum eeg_survey_role role,
		     const eeg_queue_readings *readings);

/* For evidence from elsewhere that bytes went past the hooks. */
void eeg_survey_distrust(struct eeg_survey *survey);

void eeg_survey_free(struct eeg_survey *survey);

#endif
