/* SPDX-License-Identifier: Apache-2.0 */
/* What each thread, lock and device did, as the walk along the path needs it.
 */
#ifndef EEG_TOOLS_ANALYSIS_PATH_HISTORY_H
#define EEG_TOOLS_ANALYSIS_PATH_HISTORY_H

#include "tools/analysis/overheads.h"
#include "tools/analysis/path.h"
#include "tools/analysis/path/tracks.h"
#include "tools/trace/kinship.h"

/* Each says what ->other, ->woken and ->detail are. */
enum eeg_stretch_type {
	EEG_STRETCH_OWN, /* woken: since when the thread has been running */
	/* A thread, and when it ended the wait. The state is that of the time
	 * after. */
	EEG_STRETCH_WOKEN,	/* detail: the waker's site */
	EEG_STRETCH_JOINED,	/* the whole life of the thread was needed */
	EEG_STRETCH_AWAITED,	/* it is not known to have ended it; detail:
				   whether that is a guess */
	EEG_STRETCH_LOCKED_OUT, /* detail: the lock's number */
	EEG_STRETCH_HELD,   /* of a lock, by that thread. detail: it may have
			       begun earlier */
	EEG_STRETCH_DEVICE, /* of a queue: its launch's thread, time and site */
	/* The kernel's view. detail: what had the CPU. */
	EEG_STRETCH_PREEMPTED,
	EEG_STRETCH_BLOCKED, /* the thread that woke it, and when */
	EEG_STRETCH_INTERRUPTED,
	EEG_STRETCH_POLLED, /* woken: the share that it waited for a CPU, in
			       millionths */
	EEG_STRETCH_SAMPLE,
};

struct eeg_open_span {
	int64_t end;
	eeg_ref site;
};

struct eeg_life {
	struct eeg_track calls;
	struct eeg_track switches;
	struct eeg_track samples;
	struct eeg_moment creator;
	int64_t born;
	int64_t running_since;
	int64_t busy_until; /* by its latest task, or call */
	int64_t told_until; /* by ->calls, or a wait that is yet to be added */
	EEG_LIST(struct eeg_open_span) spans;
	eeg_ref routine; /* the site of its start */
	eeg_ref last_site;
	bool was_seen;
	bool has_ended;
	bool is_blocked; /* at the end */
};

struct eeg_process_history {
	int64_t first_event_ts;
	int64_t last_event_ts;
	bool was_seen;
	bool listens;
};

struct eeg_history {
	struct eeg_trace *trace;
	const struct eeg_selection *selection;
	struct eeg_path_query query;
	struct eeg_kinship kinship;
	struct eeg_spill spill;
	eeg_own_stretches overheads;
	struct eeg_life *lives; /* by thread */
	struct eeg_process_history *processes;
	EEG_LIST(struct eeg_track) locks; /* by number */
	struct eeg_event chosen; /* its id is 0 until the query's has come */
};

void eeg_history_free(struct eeg_history *history);

/* Where a path ends, and how far back it may go. */
struct eeg_path_ends {
	eeg_ref thread; /* 0 if nothing is selected */
	int64_t from;
	int64_t to;
	bool is_whole_run;
};

bool eeg_choose_ends(struct eeg_history *history, struct eeg_path_ends *ends);

/* The thread whose work ended the process. */
eeg_ref eeg_last_thread_of(const struct eeg_history *history, eeg_ref process);

/* The job that an untraced launcher ran before this one started at `ts`; or 0.
 */
eeg_ref eeg_earlier_job(const struct eeg_history *history, eeg_ref process,
			int64_t ts);

#endif
