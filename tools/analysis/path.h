/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The critical path: the chain of work and waiting that led to some moment,
 * across threads, processes, hosts and devices. docs/analysis.md has the rules.
 */
#ifndef EEG_TOOLS_ANALYSIS_PATH_H
#define EEG_TOOLS_ANALYSIS_PATH_H

#include "tools/analysis/lacks.h"
#include "tools/trace/reader.h"

enum eeg_state {
	EEG_STATE_RUNNING,
	EEG_STATE_CPU,
	EEG_STATE_LOCK,
	EEG_STATE_NETWORK,
	EEG_STATE_DISK,
	EEG_STATE_SLEEP,
	EEG_STATE_DEVICE,
	EEG_STATE_UNTRACED,
	EEG_STATE_UNKNOWN,
	EEG_STATE_RECORDER,
	EEG_STATES,
};

/* How the time lies to the site that names it. */
enum eeg_basis {
	EEG_BASIS_INSIDE,
	EEG_BASIS_BEFORE,
	EEG_BASIS_AFTER,
	EEG_BASIS_SAMPLE,
	EEG_BASIS_NONE,
};

/* Where to look. */
struct eeg_episode {
	eeg_ref thread;
	int64_t ts;
	int64_t dur;
};

struct eeg_cause {
	eeg_ref thread; /* of a process's threads with this cause, the one with
			   most of it */
	uint64_t threads;
	enum eeg_state state;
	enum eeg_basis basis;
	eeg_ref site; /* a call, span or kernel */
	eeg_ref stack;
	eeg_ref rival; /* a string: what had the CPU most */
	int64_t ns;
	int64_t uncertain_ns; /* the part that may belong elsewhere */
	struct eeg_episode longest;
};

struct eeg_path_step {
	int64_t ts;
	int64_t dur;
	uint32_t thread;
	uint32_t cause; /* an index */
};

struct eeg_path {
	eeg_ref last_thread;
	int64_t start_ts;
	int64_t end_ts;
	int64_t path_ns; /* the causes add up to this */
	int64_t idle_ns; /* the rest: nothing traced was waiting */
	int64_t state_ns[EEG_STATES];
	EEG_LIST(struct eeg_cause) causes;    /* worst first */
	EEG_LIST(struct eeg_path_step) chain; /* in order of time */
	bool chain_is_cut;	/* its earliest steps are missing */
	int64_t chain_grain_ns; /* not 0: the chain is sampled this often */
	eeg_lacks doubts;
};

/* While a collective runs, what other threads do outside ops is put down to it.
 */
struct eeg_label {
	eeg_ref site;
	struct eeg_episode when;
	eeg_ref last_to_come; /* a thread */
};

typedef EEG_LIST(struct eeg_label) eeg_labels;

/* Where it ends, within a selection. Zeroed is the end of the run. */
struct eeg_path_query {
	uint64_t tid;
	uint64_t event;
	bool with_chain;
	size_t chain_max; /* not 0: a longer chain is sampled, rather than cut
			   */
	int64_t read_until_ts; /* not 0: what happens later is not consulted */
	/* If any, the path is theirs together, each back from its thread. In
	 * order of time. */
	const struct eeg_episode *windows;
	size_t window_count;
	eeg_labels labels;
};

/* False, with the trace's error, if there is no such thread or event. Free it
 * either way. */
bool eeg_find_path(struct eeg_path *path, struct eeg_trace *trace,
		   const struct eeg_selection *selection,
		   struct eeg_path_query query);

/* The same in steps, for a reader of the whole trace. Give it the last, NULL,
 * event too. */
struct eeg_history *eeg_history_new(struct eeg_trace *trace,
				    const struct eeg_selection *selection,
				    struct eeg_path_query query);
void eeg_history_add(struct eeg_history *history,
		     const struct eeg_reader *reader,
		     const struct eeg_event *event);
/* Frees the history. */
bool eeg_walk_history(struct eeg_path *path, struct eeg_history *history);

void eeg_path_free(struct eeg_path *path);

/* One word, for scripts; and a phrase, for people. */
const char *eeg_state_name(enum eeg_state state);
const char *eeg_state_words(enum eeg_state state);

/* "sleeping in flush_log (log.c:88)". The caller frees it. */
char *eeg_cause_words(const struct eeg_trace *trace,
		      const struct eeg_cause *cause);

#endif
