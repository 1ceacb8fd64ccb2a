/* SPDX-License-Identifier: Apache-2.0 */
/* perf's ring buffers, one for each CPU and use, read in order of time. */
#ifndef EEG_TOOLS_RECORD_RINGS_H
#define EEG_TOOLS_RECORD_RINGS_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#include "tools/base/list.h"

enum eeg_ring_use {
	EEG_RING_TASKS,
	EEG_RING_SAMPLES,
	EEG_RING_TRACEPOINTS,
};

/* Every event's sample starts with these, and every other record ends with
 * them. */
#define EEG_STAMP_FIELDS (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)

struct eeg_stamp {
	uint32_t pid;
	uint32_t tid;
	uint64_t ns;
	uint32_t cpu;
	uint32_t reserved;
};

struct eeg_perf_record {
	enum eeg_ring_use use;
	struct eeg_stamp stamp;
	const struct perf_event_header *header;
	const void
		*fields; /* after a sample's stamp, or else after the header */
};

struct eeg_ring {
	enum eeg_ring_use use;
	uint32_t cpu;
	int fd;
	struct perf_event_mmap_page *page;
	size_t size;
};

/* Set the first, and zero the rest. */
struct eeg_rings {
	size_t ring_size; /* for tasks; the others are twice as large */
	EEG_LIST(struct eeg_ring) all;
	EEG_LIST(int) events;
	uint64_t copy[(UINT16_MAX + 1) /
		      sizeof(uint64_t)]; /* of a record that wraps around */
};

/* Opens an event for one thread, or with -1 for all, on one CPU. False with
 * errno set. */
bool eeg_rings_add(struct eeg_rings *rings, struct perf_event_attr event,
		   int tid, uint32_t cpu, enum eeg_ring_use use);

/* Those stamped before `ns`. Each lasts until `take` returns. */
void eeg_rings_read(struct eeg_rings *rings, uint64_t ns,
		    void (*take)(void *context,
				 const struct eeg_perf_record *record),
		    void *context);

void eeg_rings_close(struct eeg_rings *rings);

#endif
