/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What accelerators did, and who waited for them. Counts of launches come from
 * the host; every time but a wait's comes from the device. Lists are worst
 * first once finished.
 */
#ifndef EEG_TOOLS_ANALYSIS_DEVICES_H
#define EEG_TOOLS_ANALYSIS_DEVICES_H

#include "format/attributes.h"
#include "tools/analysis/histogram.h"
#include "tools/graph/link.h"
#include "tools/trace/selection.h"

struct eeg_kernel_total {
	eeg_ref name;
	uint64_t launches;
	int64_t total_ns;
	struct eeg_histogram durations;
	struct eeg_histogram delays; /* from launch to start */
};

struct eeg_transfer_total {
	uint64_t calls;
	uint64_t bytes;
	/* Of those that the device timed. */
	uint64_t runs;
	uint64_t timed_bytes;
	int64_t total_ns;
};

/* One process's use of one device, from its first work to its last. */
struct eeg_device_total {
	eeg_ref process;
	eeg_ref name;
	int64_t busy_ns;
	int64_t idle_ns;
	int64_t last_ts;
};

/* Waits by their stack, or idle gaps by the stack of the launch that ended
 * them. */
struct eeg_device_stack {
	eeg_ref process;
	eeg_ref site; /* 0 if the launch is not known */
	eeg_ref device;
	uint64_t count;
	int64_t total_ns;
	int64_t max_ns;
	int64_t max_ts;
};

typedef EEG_LIST(struct eeg_device_stack) eeg_device_stacks;

struct eeg_device_use {
	uint64_t launches;	    /* that succeeded, with copies */
	uint64_t numbered_launches; /* by whatever times them */
	uint64_t timed_launches;
};

struct eeg_devices {
	EEG_LIST(struct eeg_kernel_total) kernels;
	struct eeg_transfer_total transfers[EEG_DIRECTIONS];
	EEG_LIST(struct eeg_device_total) devices;
	eeg_device_stacks gaps;
	eeg_device_stacks waits;
	struct eeg_histogram delays;
	struct eeg_device_use *uses; /* by process */
	bool any;
	/* Each gives an index, plus one, until the lists are sorted. */
	struct eeg_map kernel_indexes, device_indexes, gap_indexes,
		wait_indexes;
};

/* Bytes a second; 0 if that is not known. Mapping may move none at all. */
double eeg_transfer_rate(const struct eeg_transfer_total *total,
			 enum eeg_direction direction);

void eeg_devices_init(struct eeg_devices *devices,
		      const struct eeg_trace *trace);

/* Takes calls to devices, and their work, with the links just read. */
void eeg_devices_add(struct eeg_devices *devices, const struct eeg_trace *trace,
		     const struct eeg_event *event, const eeg_links *links);
/* The calls that the graph takes for waits, though they are not meant as such.
 */
void eeg_devices_add_inferred(struct eeg_devices *devices,
			      struct eeg_trace *trace,
			      const struct eeg_selection *selection);
void eeg_devices_finish(struct eeg_devices *devices);
void eeg_devices_free(struct eeg_devices *devices);

#endif
