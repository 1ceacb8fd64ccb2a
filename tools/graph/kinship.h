/* SPDX-License-Identifier: Apache-2.0 */
/* How a trace's processes and threads are related. Arrays are by process. */
#ifndef EEG_TOOLS_GRAPH_KINSHIP_H
#define EEG_TOOLS_GRAPH_KINSHIP_H

#include "tools/trace/trace.h"

struct eeg_kin {
	eeg_ref parent; /* of a first image; 0 if it was not traced */
	eeg_ref previous_image;
	eeg_ref next_image;
	eeg_ref first_image;
	eeg_ref last_image;
	eeg_ref first_child;
	eeg_ref next_sibling;
	eeg_ref main_thread;
	eeg_ref earlier_with_pid;
	size_t first_thread; /* an index into ->threads */
	size_t thread_count;
	int64_t start_ts;
	int64_t end_ts;
};

struct eeg_kinship {
	const struct eeg_trace *trace;
	struct eeg_kin *of;
	eeg_ref *threads; /* by process; without devices' queues */
	EEG_LIST(eeg_ref) by_start;
	struct eeg_map latest_with_pid;
};

void eeg_kinship_init(struct eeg_kinship *kinship,
		      const struct eeg_trace *trace);

/* The image that had this pid at `ts`, as process `beside` numbers them; or 0.
 */
eeg_ref eeg_kinship_find(const struct eeg_kinship *kinship, eeg_ref beside,
			 uint64_t pid, int64_t ts);

void eeg_kinship_free(struct eeg_kinship *kinship);

#endif
