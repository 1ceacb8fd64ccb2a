/* SPDX-License-Identifier: Apache-2.0 */
/* Locks by the time waited for them, with who waited and who held them. */
#ifndef EEG_TOOLS_ANALYSIS_LOCKS_H
#define EEG_TOOLS_ANALYSIS_LOCKS_H

#include "tools/trace/reader.h"

struct eeg_lock_user {
	eeg_ref site;
	eeg_ref thread; /* the one with the longest wait or hold */
	uint64_t count;
	int64_t total_ns;
	int64_t max_ns;
	int64_t blamed_ns;   /* of a holder: others' waiting during its holds */
	bool is_lower_bound; /* of a holder: some acquires were folded */
};

typedef EEG_LIST(struct eeg_lock_user) eeg_lock_users;

struct eeg_lock {
	uint32_t object;
	eeg_ref process;
	uint64_t address;
	eeg_ref made_at;
	eeg_ref symbol; /* a string, or 0 */
	uint64_t waits;
	uint64_t time_outs;
	uint64_t unfinished;
	int64_t wait_ns;
	int64_t max_wait_ns;
	int64_t max_wait_ts;
	eeg_ref max_wait_thread;
	eeg_lock_users waiters; /* both are worst first */
	eeg_lock_users holders; /* of the holds that made another thread wait */
	struct eeg_hold last_hold; /* of those */
};

/* Zeroed is empty. */
struct eeg_locks {
	EEG_LIST(struct eeg_lock) all; /* worst first, once finished */
	struct eeg_map by_object;
	struct eeg_map users;
};

/* After each of the reader's events, and its end. */
void eeg_locks_add(struct eeg_locks *locks, const struct eeg_trace *trace,
		   const struct eeg_reader *reader);
void eeg_locks_finish(struct eeg_locks *locks, struct eeg_trace *trace);

void eeg_find_locks(struct eeg_locks *locks, struct eeg_trace *trace,
		    const struct eeg_selection *selection);

/* By its symbol, or else where it was made. The caller frees it. */
char *eeg_lock_words(struct eeg_trace *trace, eeg_ref process, uint64_t address,
		     eeg_ref made_at);

void eeg_locks_free(struct eeg_locks *locks);

#endif
