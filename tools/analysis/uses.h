/* SPDX-License-Identifier: Apache-2.0 */
/* Adding up threads' time by what it went to, from the graph's switches,
 * samples and calls. */
#ifndef EEG_TOOLS_ANALYSIS_USES_H
#define EEG_TOOLS_ANALYSIS_USES_H

#include "tools/analysis/path.h"

enum eeg_use_kind {
	/* On a CPU. */
	EEG_USE_FUNCTION,
	EEG_USE_COLLECTOR,
	EEG_USE_GO_LIBRARY, /* with none of the program's frames */
	EEG_USE_UNSAMPLED,
	/* Kept from its work. */
	EEG_USE_CPU_WAIT,
	EEG_USE_LOCK,
	EEG_USE_SEMAPHORE,
	EEG_USE_FILE_LOCK,
	EEG_USE_DISK,
	/* These may be idleness. */
	EEG_USE_ENDED_WAIT,
	EEG_USE_VAIN_WAIT, /* it timed out, or never ended */
};

/* The time of one kind in one function; or, of a wait, at one line. */
struct eeg_use {
	enum eeg_use_kind kind;
	eeg_ref site; /* of the line with most of it, or 0 */
	int64_t ns;
	struct eeg_episode longest;
};

typedef EEG_LIST(struct eeg_use) eeg_uses;

static inline bool eeg_is_lock_use(const struct eeg_use *use)
{
	return use->kind >= EEG_USE_LOCK && use->kind <= EEG_USE_FILE_LOCK;
}

/* Set ->trace, and zero the rest. */
struct eeg_use_tally {
	struct eeg_trace *trace;
	eeg_uses all; /* by site and kind */
	struct eeg_map indexes;
	struct eeg_map kinds; /* by site, plus one */
	int64_t sampled_ns;
	int64_t cpu_ns; /* by the switches */
};

void eeg_tally_thread(struct eeg_use_tally *tally, eeg_ref thread, int64_t from,
		      int64_t to);

/* Frees the tally, and gives its uses by site. `thread` stands for any time in
 * which no sample fell. */
eeg_uses eeg_end_tally(struct eeg_use_tally *tally, eeg_ref thread);

/* Those from one kind to another, by function or line, largest first. */
eeg_uses eeg_group_uses(const struct eeg_trace *trace, const eeg_uses *by_site,
			enum eeg_use_kind first, enum eeg_use_kind last);

enum eeg_state eeg_state_of_use(const struct eeg_trace *trace,
				const struct eeg_use *use);

#endif
