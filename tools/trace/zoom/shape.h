/* SPDX-License-Identifier: Apache-2.0 */
/* The shape: one event, or a crowd of short ones, in a lane of its thread. */
#ifndef EEG_TOOLS_TRACE_ZOOM_SHAPE_H
#define EEG_TOOLS_TRACE_ZOOM_SHAPE_H

#include "tools/trace/activity.h"

/* Calls and spans lie in the lane of their depth, or in the last of these. */
#define EEG_CALL_LANES 32
#define EEG_KERNEL_LANE EEG_CALL_LANES
/* Plus the number of the CPU that the thread ran on. */
#define EEG_CPU_LANES 64
#define EEG_LANE_LIMIT 16384

struct eeg_shape {
	int64_t start_ns;
	int64_t end_ns;
	union {
		uint64_t index;	 /* of its event, among the host's */
		int64_t busy_ns; /* of a crowd: the sum of its durations */
	};
	union {
		eeg_ref site;
		uint64_t count; /* of a crowd */
	};
	uint32_t thread;
	uint16_t lane;
	uint8_t activity;
	bool is_crowd : 1;
	bool needs_earlier : 1; /* its own block is not enough to find it */
};

typedef EEG_LIST(struct eeg_shape) eeg_shapes;

static inline int64_t eeg_shape_busy_ns(const struct eeg_shape *shape)
{
	return shape->is_crowd ? shape->busy_ns :
				 shape->end_ns - shape->start_ns;
}

static inline uint64_t eeg_shape_count(const struct eeg_shape *shape)
{
	return shape->is_crowd ? shape->count : 1;
}

/* Turns events, in order, into shapes. */
struct eeg_placer *eeg_placer_new(const struct eeg_trace *trace);

/* Adds up to three. `block` is the index of the first event in its block. */
void eeg_place_event(struct eeg_placer *placer, const struct eeg_event *event,
		     uint64_t index, uint64_t block, eeg_shapes *shapes);

/* Tells of a shape that came before the next event, and may enclose it. */
void eeg_placer_learn(struct eeg_placer *placer, const struct eeg_shape *shape);

/* Starts afresh. */
void eeg_placer_forget(struct eeg_placer *placer);
void eeg_placer_free(struct eeg_placer *placer);

#define EEG_SHAPE_MAX (6 * EEG_VARINT_MAX)

/* Each is stored as its difference from ->previous, which starts zeroed. */
uint8_t *eeg_put_shape(uint8_t *out, const struct eeg_shape *shape,
		       int64_t *previous_ns);
bool eeg_get_shape(struct eeg_cursor *cur, struct eeg_shape *shape,
		   int64_t *previous_ns);

#endif
