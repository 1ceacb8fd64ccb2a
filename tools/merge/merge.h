/* SPDX-License-Identifier: Apache-2.0 */
/* Making one trace out of any inputs. Both start from a fresh trace. */
#ifndef EEG_TOOLS_MERGE_MERGE_H
#define EEG_TOOLS_MERGE_MERGE_H

#include "tools/import/inputs.h"
#include "tools/merge/clock/align.h"

struct eeg_merge_options {
	struct eeg_align_options align;
	const char *sysroot;
	bool without_symbols;
	/* May be NULL. `total` is 0 where it is not known. */
	void (*progress)(const char *doing, uint64_t done, uint64_t total);
};

/*
 * Empties `inputs`. An unusable one is an error if the user named it and
 * nothing else, or if it is not a trace at all; otherwise it gets a note.
 */
bool eeg_trace_merge(struct eeg_trace *trace, eeg_inputs *inputs,
		     const struct eeg_merge_options *options);

/* The same, but a single merged file is used as it is. */
bool eeg_trace_open(struct eeg_trace *trace, eeg_inputs *inputs,
		    const struct eeg_merge_options *options);

#endif
