/* SPDX-License-Identifier: Apache-2.0 */
/* Turning one process's ticks into monotonic time, through its anchors. */
#ifndef EEG_TOOLS_IMPORT_TICKS_H
#define EEG_TOOLS_IMPORT_TICKS_H

#include "format/process_file.h"
#include "tools/trace/event.h"

/* Zeroed is empty. */
struct eeg_tick_scale {
	EEG_LIST(struct eeg_anchor) anchors;
};

/* The straight piece that a stream used last. Zeroed is none. */
struct eeg_tick_piece {
	uint64_t from_ticks;
	uint64_t length;
	uint64_t base_ticks;
	int64_t base_ns;
	double ns_per_tick;
};

void eeg_ticks_add(struct eeg_tick_scale *scale,
		   const struct eeg_anchor *anchor);

/* After the last anchor. False if fewer than two make sense. */
bool eeg_ticks_finish(struct eeg_tick_scale *scale);

void eeg_ticks_seek(const struct eeg_tick_scale *scale, uint64_t ticks,
		    struct eeg_tick_piece *piece);

static inline int64_t eeg_ticks_to_ns(const struct eeg_tick_scale *scale,
				      struct eeg_tick_piece *piece,
				      uint64_t ticks)
{
	double elapsed;

	if (ticks - piece->from_ticks >= piece->length)
		eeg_ticks_seek(scale, ticks, piece);
	elapsed = (double)(int64_t)(ticks - piece->base_ticks) *
		  piece->ns_per_tick;
	/* Only damage gets so far from an anchor. */
	if (__builtin_expect(
		    __builtin_fabs(elapsed) > (double)EEG_TIME_LIMIT / 2, 0))
		return piece->base_ns;
	return piece->base_ns + (int64_t)elapsed;
}

/* For occasional use: a moment, and a length of time. */
int64_t eeg_ticks_moment(const struct eeg_tick_scale *scale, uint64_t ticks);
int64_t eeg_ticks_length(const struct eeg_tick_scale *scale, uint64_t ticks);

#endif
