/* SPDX-License-Identifier: Apache-2.0 */
/* What attaching needs of a process, and whether it can be attached to at all.
 */
#ifndef EEG_TOOLS_RECORD_ATTACH_TARGET_H
#define EEG_TOOLS_RECORD_ATTACH_TARGET_H

#include "tools/record/attach/stub.h"
#include "tools/record/tasks.h"
#include "tools/record/unwind.h"

struct eeg_target {
	const struct eeg_watched_process *process;
	struct eeg_stub_imports imports;
	uint64_t stub;
	const struct eeg_mapped_binary *loader;
	const struct eeg_mapped_binary *allocator;
	bool has_own_allocator; /* in the program's file, where no name shows
				   its frames */
	int memory; /* its file in /proc, which ends with its image */
	uint64_t
		library; /* the base of a copy that was attached before, or 0 */
};

/* Returns why not, and what would help; or NULL. With `may_change`, it may be
 * too early to tell. */
char *eeg_examine_target(struct eeg_target *target,
			 const struct eeg_watched_process *process,
			 bool *may_change);

/* Whether no thread is in the loader, or only another that is on its way
 * through. */
bool eeg_loader_admits(const struct eeg_target *target, uint32_t tid);

/* Whether a thread that stands there can call malloc() and dlopen(). `call` is
 * NULL unless it is in one. */
bool eeg_is_safe_point(const struct eeg_target *target,
		       const struct eeg_unwound *stack,
		       const struct eeg_system_call *call);

#endif
