/* SPDX-License-Identifier: Apache-2.0 */
/* What each thread did about requests, and the passes that make trees of that.
 */
#ifndef EEG_TOOLS_ANALYSIS_REQUESTS_THREAD_LOG_H
#define EEG_TOOLS_ANALYSIS_REQUESTS_THREAD_LOG_H

#include "tools/analysis/requests.h"
#include "tools/graph/reader.h"

enum eeg_move_type {
	EEG_MOVE_READ,	  /* bytes of a request */
	EEG_MOVE_HEARD,	  /* bytes of the answer to a call, or their end */
	EEG_MOVE_CONNECT, /* other: the channel */
	EEG_MOVE_CALL,	  /* other: the channel, if this is its first */
	EEG_MOVE_ANSWER,  /* other: whether these are its first bytes */
	EEG_MOVE_IDLE,	  /* it polled several descriptors */
	EEG_MOVE_WOKEN,	  /* other: the waker */
	EEG_MOVE_WOKE,	  /* other: the sleeper */
	EEG_MOVE_POSTED,  /* to a pipe or the like */
};

struct eeg_move {
	int64_t ts;
	int64_t waker_ts;
	uint32_t request; /* or the site of a wake-up's wait */
	uint32_t other;
	uint32_t order;
	enum eeg_move_type type;
};

/* A stretch in which a thread worked on one request. */
struct eeg_turn {
	int64_t from;
	int64_t to;
	uint32_t request;
	bool is_alone; /* the thread had no other */
};

struct eeg_thread_log {
	EEG_LIST(struct eeg_move) moves; /* both in order of time */
	EEG_LIST(struct eeg_turn) turns;
};

/* What its process was serving as a call began. */
struct eeg_context {
	uint32_t open;
	uint32_t only;	     /* if that was one request */
	uint32_t same_trace; /* likewise, of those with its traceparent */
	bool is_loose;	     /* its thread had read none of them */
};

/* Takes the wake-ups that pass work on, as opposed to a lock. Zeroed is new. */
struct eeg_wake_sieve {
	struct eeg_map held;	   /* by thread and semaphore */
	struct eeg_map unlocks;	   /* by the event's id */
	struct eeg_map gils;	   /* by process */
	struct eeg_map lock_votes; /* these two by the site of a wait */
	struct eeg_map votes;
	struct eeg_map waits; /* by thread: the site of its latest, and the low
				 half of its id */
	struct eeg_map servers; /* processes that have read a request */
};

struct eeg_request_context {
	struct eeg_requests *requests;	    /* the batch */
	struct eeg_thread_log *thread_logs; /* by thread */
	struct eeg_context *contexts;	    /* by request */
	struct eeg_wake_sieve sieve;
	size_t moves;
	int64_t horizon; /* what begins from here on is looked at again with the
			    next batch */
	/* The indexes of the requests that were carried over, by id; the
	 * others' follow from their ids. */
	struct eeg_map carried;
	uint32_t first_new_id;
	uint32_t first_new_index;
};

/* 0 if it is in an earlier batch. */
static inline uint32_t eeg_index_of(const struct eeg_request_context *work,
				    uint32_t id)
{
	return id >= work->first_new_id ?
		       id - work->first_new_id + work->first_new_index :
		       (uint32_t)eeg_map_get(&work->carried, id);
}

static inline struct eeg_served *
eeg_served(const struct eeg_request_context *work, uint32_t index)
{
	return &work->requests->all.items[index];
}

static inline bool eeg_is_open_at(const struct eeg_served *request, int64_t ts)
{
	return request->server.thread && request->server.ts <= ts &&
	       ts <= request->server.end;
}

static inline eeg_ref eeg_process_at(const struct eeg_request_context *work,
				     uint32_t thread)
{
	return work->requests->trace->threads.rows[thread].process;
}

/* In this order, for each batch. */
void eeg_sift_moves(struct eeg_request_context *work);
void eeg_find_parents(struct eeg_request_context *work);
void eeg_find_queues(struct eeg_request_context *work);

/* The parts of finding parents. */
void eeg_attach_readers_calls(struct eeg_request_context *work);
void eeg_attach_workers_calls(struct eeg_request_context *work);

/* Does nothing unless the parent was open as the call began. */
void eeg_attach(const struct eeg_request_context *work, uint32_t call,
		uint32_t parent, enum eeg_parentage parentage);

/* The one that holds `ts`, or NULL. */
const struct eeg_turn *eeg_turn_at(const struct eeg_thread_log *thread_log,
				   int64_t ts);
void eeg_sort_turns(struct eeg_thread_log *thread_log);

static inline void eeg_add_move(struct eeg_request_context *work,
				eeg_ref thread, struct eeg_move move)
{
	struct eeg_thread_log *thread_log = &work->thread_logs[thread];

	work->moves++;
	move.order = (uint32_t)thread_log->moves.count;
	eeg_list_add(&thread_log->moves, move);
}

/* The event is NULL at the end. */
void eeg_sieve_wakes(struct eeg_request_context *work, const eeg_links *links,
		     const struct eeg_event *event);
void eeg_wake_sieve_free(struct eeg_wake_sieve *sieve);

#endif
