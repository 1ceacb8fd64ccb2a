/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The critical path: the chain of work and waiting that led to some moment,
 * across threads, processes, hosts and devices. docs/analysis.md has the rules.
 */
#ifndef EEG_TOOLS_ANALYSIS_PATH_H
#define EEG_TOOLS_ANALYSIS_PATH_H

#include "tools/graph/graph.h"
#include "tools/trace/selection.h"

enum eeg_doubt {
	EEG_DOUBT_NONE,
	EEG_DOUBT_GAP, /* nothing was being recorded */
	EEG_DOUBT_CLOCK,
	EEG_DOUBT_GUESS, /* no link says that this thread was the one awaited */
	EEG_DOUBT_POLLED,    /* from schedstat */
	EEG_DOUBT_UNWATCHED, /* it is called running, but the kernel was not
				asked */
	EEG_DOUBT_REFUTED,   /* and the process used less CPU time than that */
	EEG_DOUBTS,
};

/* The wait through which the path came to a thread. */
struct eeg_hop {
	uint32_t waiter; /* 0 if it came through none */
	uint32_t site;
	uint32_t resource;
	uint32_t channel;
	bool is_inherited;
	uint8_t reason;
	uint8_t evidence;
	bool is_lock; /* by inference, if there is no resource */
	uint32_t waker;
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
	eeg_ref earlier_site; /* of time before a call: the call before that
				 time, or 0 */
	enum eeg_reason reason;
	uint64_t limit; /* the CPUs that it could use, or if throttled its quota
			   in thousandths; 0 if not known */
	eeg_ref preemptor; /* a string: what had the CPU most */
	int64_t ns;
	int64_t uncertain_ns; /* the part that may belong elsewhere */
	struct eeg_episode longest;
	struct eeg_hop hop; /* to that */
	eeg_ref asker;	    /* the site in the user's source that waited through
			       that, or 0 */
	eeg_ref giver; /* likewise, that woke a runtime's own thread for this */
	eeg_ref channel; /* that it waited on, or 0 */
	/* Of requests: the part that passed before the server took them up; and
	 * their own wait for a lock or a thread, if that led here. */
	int64_t queued_ns;
	struct eeg_hop gate;
	eeg_ref queue; /* a thread that they were queued for */
	eeg_ref via;   /* not 0: the asker waited for this thread, and that for
			  the cause */
};

/* Whether its stack is only that of a call beside it. */
static inline bool eeg_is_unseen(const struct eeg_cause *cause)
{
	return cause->state != EEG_STATE_DEVICE &&
	       (cause->basis == EEG_BASIS_BEFORE ||
		cause->basis == EEG_BASIS_AFTER);
}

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
	bool is_window;	 /* and not the whole run */
	bool has_awaits; /* it follows tasks, which a replay cannot */
	bool is_request; /* an average one's */
	int64_t path_ns; /* the causes add up to this */
	int64_t idle_ns; /* the rest: nothing traced was waiting */
	int64_t state_ns[EEG_STATES];
	EEG_LIST(struct eeg_cause) causes;    /* worst first */
	EEG_LIST(struct eeg_path_step) chain; /* in order of time */
	bool chain_is_cut;	/* its earliest steps are missing */
	int64_t chain_grain_ns; /* not 0: the chain is sampled this often */
	int64_t doubt_ns[EEG_DOUBTS];
	EEG_LIST(struct eeg_episode)
	jobs; /* its part of each that it goes through, latest first */
};

/* What a window is to the request that it is a part of. */
struct eeg_request_part {
	uint32_t channel; /* on which the window's thread serves it, or 0 */
	uint32_t asker;	  /* as a cause's */
	uint32_t asking_thread;
	uint32_t thread;
	uint32_t held_site; /* not 0: all of it is a send from here that Nagle's
			       algorithm held */
	int64_t task_ts; /* not 0: the end of the turn that led up to its end */
	bool is_queue;
	bool is_own; /* the thread worked on nothing else meanwhile */
	bool is_loop;
	bool is_last; /* of its request's */
};

/* Where it ends, within a selection. Zeroed is the end of the run. */
struct eeg_path_query {
	uint64_t tid;
	uint64_t event;
	bool with_chain;
	size_t chain_max; /* not 0: a longer chain is sampled, rather than cut
			   */
	/* If any, the path is theirs together, each back from its thread. In
	 * order of time. */
	const struct eeg_episode *windows;
	size_t window_count;
	const struct eeg_request_part *parts; /* NULL, or one for each */
	uint64_t steps_max; /* not 0: no further request is begun after so many
			     */
};

/* False, with the trace's error, if there is no such thread or event. Free it
 * either way. */
bool eeg_find_path(struct eeg_path *path, struct eeg_trace *trace,
		   const struct eeg_selection *selection,
		   struct eeg_path_query query);

/* Adds another's causes, each times `scale`. Sort them after the last. */
void eeg_path_add(struct eeg_path *path, struct eeg_map *indexes,
		  const struct eeg_trace *trace, const struct eeg_path *other,
		  double scale);
void eeg_path_sort(struct eeg_path *path);

void eeg_path_free(struct eeg_path *path);

#endif
