/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What the files of the wake linker share. Each family has a function that
 * takes in events, and one that explains a wait from what it has seen so far.
 */
#ifndef EEG_TOOLS_TRACE_WAKE_STATE_H
#define EEG_TOOLS_TRACE_WAKE_STATE_H

#include "tools/base/heap.h"
#include "tools/trace/kinship.h"
#include "tools/trace/wake/wake_linker.h"

/* Fruitless tries at one site, with little else between them. */
struct eeg_streak {
	eeg_ref site; /* 0 if there is none */
	uint64_t last_id;
	uint64_t tries;
	int64_t since;
	int64_t until;
	int64_t waited_ns;
	eeg_ref nap;
};

struct eeg_held_lock {
	uint64_t address;
	int64_t ts;
	eeg_ref site;
	bool is_lower_bound; /* it was taken earlier, by a folded call */
};

struct eeg_thread_state {
	struct eeg_moment last; /* its latest event */
	struct eeg_moment created_by;
	struct eeg_moment woken_by; /* as the kernel saw it */
	bool has_ended;
	uint32_t latest_wait; /* these are indexes into ->pending */
	uint32_t device_wait;
	uint32_t in_flight;
	int64_t waits_until;
	struct eeg_streak streaks[2];
	EEG_LIST(struct eeg_held_lock) held;
	eeg_ref request; /* a connection on which it last asked something */
	eeg_ref helper;
	uint32_t barrier; /* the object at which it last waited */
};

struct eeg_wake_linker {
	struct eeg_trace *trace;
	const struct eeg_linker *messages;
	struct eeg_wake_results *results;
	int64_t horizon;
	struct eeg_kinship kinship;
	struct eeg_thread_state *threads;
	eeg_waits pending; /* item 0 is blank */
	EEG_LIST(uint32_t) spare;
	eeg_heap by_end;
	struct eeg_objects *objects;
	struct eeg_conversations *conversations;
	struct eeg_lives *lives;
	struct eeg_meetings *meetings;
	bool has_meetings;
	struct eeg_hand_offs *hand_offs;
};

static inline eeg_ref eeg_owner(const struct eeg_wake_linker *linker,
				eeg_ref thread)
{
	return linker->trace->threads.rows[thread].process;
}

struct eeg_threads_of {
	const eeg_ref *rows;
	size_t count;
};

static inline struct eeg_threads_of
eeg_threads_of(const struct eeg_wake_linker *linker, eeg_ref process)
{
	const struct eeg_kin *kin = &linker->kinship.of[process];

	return (struct eeg_threads_of){
		linker->kinship.threads + kin->first_thread, kin->thread_count
	};
}

static inline uint64_t eeg_call_at(const struct eeg_wake_linker *linker,
				   eeg_ref site)
{
	return linker->trace->sites.rows[site].call;
}

static inline uint64_t eeg_pair_key(uint64_t owner, uint64_t number)
{
	return number ^ owner * 0x9e3779b97f4a7c15ULL;
}

/* Takes it as the waker, if another thread did it during the wait. */
static inline bool eeg_offer_waker(struct eeg_wait *wait,
				   const struct eeg_moment *moment)
{
	if (!moment->thread || moment->thread == wait->thread ||
	    moment->ts < wait->since)
		return false;
	wait->waker = *moment;
	return true;
}

/* Locks, conditions, semaphores, barriers and futexes. */
struct eeg_objects *eeg_objects_new(void);
void eeg_objects_feed(struct eeg_wake_linker *linker,
		      const struct eeg_event *event,
		      const struct eeg_moment *now);
void eeg_objects_enter(struct eeg_wake_linker *linker, struct eeg_wait *wait);
void eeg_objects_explain(struct eeg_wake_linker *linker, struct eeg_wait *wait);
void eeg_objects_leave(struct eeg_wake_linker *linker,
		       const struct eeg_wait *wait);
void eeg_objects_free(struct eeg_objects *objects);

/* Sockets, pipes and eventfds. */
struct eeg_conversations *eeg_conversations_new(struct eeg_trace *trace);
void eeg_conversations_feed(struct eeg_wake_linker *linker,
			    const struct eeg_event *event,
			    const struct eeg_moment *now);
void eeg_conversations_explain(struct eeg_wake_linker *linker,
			       struct eeg_wait *wait);
void eeg_conversations_free(struct eeg_conversations *conversations);

/* Threads and processes: their starts, their ends and their signals. */
struct eeg_lives *eeg_lives_new(const struct eeg_trace *trace);
void eeg_lives_feed(struct eeg_wake_linker *linker,
		    const struct eeg_event *event,
		    const struct eeg_moment *now);
void eeg_lives_explain(struct eeg_wake_linker *linker, struct eeg_wait *wait);
void eeg_explain_by_signal(struct eeg_wake_linker *linker,
			   struct eeg_wait *wait);
/* Names the child that lived during the wait, if there is only one. */
void eeg_explain_by_child(struct eeg_wake_linker *linker,
			  struct eeg_wait *wait);
const struct eeg_moment *eeg_ending_of(const struct eeg_wake_linker *linker,
				       eeg_ref process);
eeg_ref eeg_thread_with_tid(const struct eeg_wake_linker *linker,
			    eeg_ref process, uint64_t tid);
eeg_ref eeg_thread_with_handle(const struct eeg_wake_linker *linker,
			       eeg_ref process, uint64_t handle);
void eeg_lives_free(struct eeg_lives *lives);

/* Collectives and barriers. Entering gives what a wait keeps as ->meeting. */
struct eeg_meetings *eeg_meetings_new(void);
uint32_t eeg_meetings_enter(struct eeg_wake_linker *linker,
			    const struct eeg_event *event,
			    const struct eeg_moment *now);
void eeg_meetings_explain(struct eeg_wake_linker *linker,
			  struct eeg_wait *wait);
/* After the waits that end before `ts` have been explained. */
void eeg_meetings_settle(struct eeg_wake_linker *linker, int64_t ts);
void eeg_meetings_finish(struct eeg_wake_linker *linker);
void eeg_meetings_free(struct eeg_meetings *meetings);

/* Tasks, and a graph's Send and Recv. */
struct eeg_hand_offs *eeg_hand_offs_new(void);
void eeg_hand_offs_feed(struct eeg_wake_linker *linker,
			const struct eeg_event *event,
			const struct eeg_moment *now);
void eeg_hand_offs_free(struct eeg_hand_offs *hand_offs);

/* Streaks. Taking an event gives the one that it ends, or a blank one. */
struct eeg_streak eeg_streaks_take(struct eeg_thread_state *thread,
				   const struct eeg_event *event,
				   const struct eeg_moment *now,
				   bool fruitless);
/* The one that was going on at `ts`, or NULL. */
const struct eeg_streak *eeg_streak_at(const struct eeg_thread_state *thread,
				       int64_t ts);

void eeg_add_wakeup(struct eeg_wake_linker *linker,
		    const struct eeg_moment *from, uint64_t to, eeg_ref thread,
		    int64_t end);

#endif
