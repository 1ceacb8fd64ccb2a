/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Putting the library into the watched processes, and keeping it recording.
 *
 * A forked child has its parent's library. One that calls exec loses it, and is
 * attached to anew. So no environment is changed, and nothing of ours need be
 * within a process's reach.
 */
#ifndef EEG_TOOLS_RECORD_ATTACH_ATTACH_H
#define EEG_TOOLS_RECORD_ATTACH_ATTACH_H

#include "tools/record/attach/request.h"
#include "tools/record/attach/staging.h"

/* Set the first three, and zero the rest. */
struct eeg_attacher {
	struct eeg_tasks *tasks;
	uint32_t pid;
	bool with_children;
	struct eeg_payload payload;
	struct eeg_attach_request *request;
	eeg_stages stages;
	EEG_LIST(int) leases;
	uint64_t renewed_ns;
	struct eeg_map told; /* refusals, by a hash of their text */
};

/* Prints the error, if any. */
bool eeg_attacher_open(struct eeg_attacher *attacher);

/* Tries for a moment each process that lacks the library. Returns whether the
 * one that was asked for is still to be tried again. */
bool eeg_attacher_attend(struct eeg_attacher *attacher);

/* Before the tasks are closed. */
void eeg_attacher_let_go(struct eeg_attacher *attacher);

/* False if a part of the trace could not be collected. */
bool eeg_attacher_close(struct eeg_attacher *attacher);

#endif
