/* SPDX-License-Identifier: Apache-2.0 */
/* Adding up the pieces of a path, which come latest first. */
#ifndef EEG_TOOLS_ANALYSIS_PATH_LEDGER_H
#define EEG_TOOLS_ANALYSIS_PATH_LEDGER_H

#include "tools/analysis/overheads.h"
#include "tools/analysis/path/labels.h"

struct eeg_piece {
	eeg_ref thread;
	enum eeg_state state;
	enum eeg_basis basis;
	eeg_ref site;
	eeg_ref stack_site; /* not 0: its stack is shown in place of the site's
			     */
	eeg_ref earlier_site;
	enum eeg_reason reason;
	uint64_t limit;
	eeg_ref preemptor;
	eeg_ref channel;
	const struct eeg_hop *hop;  /* or NULL */
	const struct eeg_hop *gate; /* likewise */
	enum eeg_doubt doubt;
	int64_t doubt_ns; /* at most this much of it is in doubt; 0 for all */
};

struct eeg_entry {
	struct eeg_cause cause;
	int64_t preemptor_ns;
	struct eeg_episode latest;
	uint32_t merged; /* an index into the path's causes */
};

/* Set the first five, and zero the rest. */
struct eeg_ledger {
	const struct eeg_trace *trace;
	struct eeg_path *path;
	const struct eeg_path_query *query;
	const eeg_own_stretches *overheads;
	eeg_labels labels; /* it takes these over */
	EEG_LIST(struct eeg_entry) entries;
	struct eeg_map indexes;
	eeg_ref asker; /* as a cause's, for time from then on */
	eeg_ref asking_process;
	int64_t asked_ts;
	const struct eeg_request_part *part; /* or NULL */
	struct eeg_map deeper; /* by a sample and an op: 1 + whether it is */
	struct eeg_map preemptor_ns;   /* by entry and preemptor */
	struct eeg_map samples_before; /* by site: the last sample passed that
					  led up to it */
	/* The entries that name no line, since the latest wake. */
	EEG_LIST(uint32_t) stint;
};

/* Whether the site's stack has a frame in the user's own source. */
bool eeg_ledger_is_users(struct eeg_ledger *ledger, eeg_ref site);

/* Whether a sample that falls in an op says more than the op's name: it is in
 * code of the user's that the op called, or in a chore. */
bool eeg_ledger_says_more(struct eeg_ledger *ledger, eeg_ref sample,
			  eeg_ref op);

void eeg_ledger_add(struct eeg_ledger *ledger, const struct eeg_piece *piece,
		    int64_t from, int64_t to);

/* Completes the path, and frees what the ledger holds. */
void eeg_ledger_close(struct eeg_ledger *ledger);

/* The walk has come to the wait, at that site, which led up to the thread's
 * latest pieces. Node's pool runs no JavaScript, so its work is known by who
 * woke it. */
void eeg_ledger_wake(struct eeg_ledger *ledger, eeg_ref thread, eeg_ref wait,
		     eeg_ref waker);

#endif
