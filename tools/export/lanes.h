/* SPDX-License-Identifier: Apache-2.0 */
/* Laying events out for viewers that know one machine, and in which a track's
 * slices must nest. */
#ifndef EEG_TOOLS_EXPORT_LANES_H
#define EEG_TOOLS_EXPORT_LANES_H

#include "tools/graph/reader.h"
#include "tools/trace/event.h"

/* Above any real pid. Numbers that are made up follow it. */
#define EEG_NOTES_PID (1 << 22)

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
	EEG_LIST(char *) stack_texts; /* by stack */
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

/*
 * Perfetto draws a flow from the slice that starts first, and a wait starts
 * before its waker. So an arrow ends in a mark of its own, of this time, just
 * inside the slice that it reaches:
 *
 *   waker            |unlock|
 *                        `.
 *   waiter   |---- lock ---*|
 */
int64_t eeg_arrival_ts(const struct eeg_trace *trace,
		       const struct eeg_link *link);

/* "f (a.c:3) < main (a.c:9)" */
const char *eeg_stack_text(struct eeg_lanes *lanes, eeg_ref stack);

void eeg_lanes_free(struct eeg_lanes *lanes);

#endif
