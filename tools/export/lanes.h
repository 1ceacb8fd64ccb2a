/* SPDX-License-Identifier: Apache-2.0 */
/* Laying events out for viewers that know one machine, and in which a track's
 * slices must nest. */
#ifndef EEG_TOOLS_EXPORT_LANES_H
#define EEG_TOOLS_EXPORT_LANES_H

#include "tools/trace/event.h"

enum eeg_lane_type {
	EEG_LANE_OWN,
	EEG_LANE_BESIDE, /* what goes on beside the thread's other work */
	EEG_LANE_KERNEL,
};

struct eeg_export_lane {
	eeg_ref thread;
	enum eeg_lane_type type;
	uint32_t tid;  /* the real one, unless another lane has that */
	uint32_t next; /* of its thread */
	EEG_LIST(int64_t) ends;
};

/* Set the first three, and zero the rest. The functions announce each row
 * before its first use. */
struct eeg_lanes {
	const struct eeg_trace *trace;
	void (*add_process)(struct eeg_lanes *lanes, eeg_ref process,
			    const char *name);
	void (*add_lane)(struct eeg_lanes *lanes, uint32_t lane,
			 const char *name);
	EEG_LIST(struct eeg_export_lane) all; /* item 0 is blank */
	struct eeg_map first_lanes;	      /* by thread */
	struct eeg_map
		pids; /* by process; likewise the real one if it can be */
	struct eeg_map taken;
	uint32_t made_up;
};

/* The thread's own. */
uint32_t eeg_first_lane(struct eeg_lanes *lanes, eeg_ref thread);

/* Give it events in order. */
uint32_t eeg_lane_for(struct eeg_lanes *lanes, const struct eeg_event *event);

static inline uint64_t eeg_lane_pid(const struct eeg_lanes *lanes,
				    uint32_t lane)
{
	return eeg_map_get(
		&lanes->pids,
		lanes->trace->threads.rows[lanes->all.items[lane].thread]
			.process);
}

void eeg_lanes_free(struct eeg_lanes *lanes);

#endif
