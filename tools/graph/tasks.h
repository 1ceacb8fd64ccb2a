/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Following an event loop's tasks through the events, in order.
 *
 * A task runs in turns on its loop's thread. Between two it awaits, until a
 * wake. One task's wake of another is observed, and so is a sleep's end. The
 * loop's own callbacks wake tasks too, and what they act on is inferred from
 * what has just happened: a child or a job of the task's has ended, or bytes
 * were read, or the loop's poll has timed out.
 *
 *   task      |=turn=|--------- await ---------|=turn=|
 *   loop             |-- poll --| read  wake   |
 */
#ifndef EEG_TOOLS_GRAPH_TASKS_H
#define EEG_TOOLS_GRAPH_TASKS_H

#include "tools/graph/link.h"
#include "tools/trace/trace.h"

/* What ended an await. */
enum eeg_waker {
	EEG_WAKER_NONE, /* it still goes on, or nothing says */
	EEG_WAKER_OWN,	/* its creation, or its own child's end */
	EEG_WAKER_TASK, /* any other */
	EEG_WAKER_JOB,
	EEG_WAKER_TIMER,
	EEG_WAKER_INPUT,
};

struct eeg_task {
	uint64_t key;
	uint64_t object;
	uint64_t serial;
	uint64_t parent_key, parent_serial;
	uint32_t loop; /* a thread */
	int64_t resumed_ts;

	/* Its latest await, or else its creation. */
	struct eeg_moment awaited;
	uint64_t future;
	int64_t due_ts; /* 0 unless it sleeps */
	struct eeg_task *next_waiter;
	enum eeg_waker waker;
	bool waker_is_child; /* of a task: this one made it, or its maker */
	int64_t ready_ts;    /* from then on it lacked only the loop; or 0 */
	struct eeg_moment cause; /* of a task, a job or a traced sender */
	uint32_t channel;

	/* The latest end of a child or a job, and its loop's polls by then. */
	struct eeg_moment helper;
	uint64_t helper_polls;
	bool helper_is_job;

	uint32_t tags[2]; /* the observer's; zeroed */
};

enum eeg_task_news {
	EEG_TASK_CREATED,
	EEG_TASK_WOKEN,
	EEG_TASK_RESUMED,
	EEG_TASK_SUSPENDED, /* it still has what came before this turn */
	EEG_TASK_ENDED,	    /* likewise */
};

/* `other` is the task whose turn or job it was, or NULL. */
typedef void eeg_task_observer(void *context, enum eeg_task_news news,
			       struct eeg_task *task, struct eeg_task *other,
			       const struct eeg_event *event);

struct eeg_tasks *eeg_tasks_new(const struct eeg_trace *trace,
				eeg_task_observer *observe, void *context);
void eeg_tasks_feed(struct eeg_tasks *tasks, const struct eeg_event *event);
/* After the event that it leads to. */
void eeg_tasks_take_link(struct eeg_tasks *tasks, const struct eeg_link *link);
/* The one whose turn or job the thread is in, or NULL. */
struct eeg_task *eeg_task_on(const struct eeg_tasks *tasks, eeg_ref thread);
void eeg_tasks_free(struct eeg_tasks *tasks);

#endif
