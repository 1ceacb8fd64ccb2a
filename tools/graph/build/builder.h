/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What the parts of the graph's builder share.
 *
 * Events go by once, in order of their start. A call that may have blocked
 * becomes a pending wait, and is settled just before the first event that
 * starts after its end. By then its waker has been seen, and nothing later has.
 *
 *   A   |------ wait ------|
 *   B          post    lock   write
 *                             ^ A's wait is settled here, and gets B's post
 *
 * Each family of calls has a function that takes in events, and one that
 * explains a wait from what it has seen. segments.c then turns that into the
 * track.
 */
#ifndef EEG_TOOLS_GRAPH_BUILD_BUILDER_H
#define EEG_TOOLS_GRAPH_BUILD_BUILDER_H

#include "tools/base/heap.h"
#include "tools/graph/build/devices.h"
#include "tools/graph/build/messages.h"
#include "tools/graph/build/store.h"
#include "tools/graph/tasks.h"
#include "tools/trace/gaps.h"

/* No call blocks and comes back sooner. */
#define EEG_SHORTEST_WAIT_NS 2000
/* A call that nothing explains, and that took less than this, did not block. */
#define EEG_UNBLOCKED_NS 100000
/* A wait this long for bytes that were already sent was for the network. */
#define EEG_IN_FLIGHT_NS 1000000
/* However poorly clocks are aligned, a send this long after a wait did not end
 * it. */
#define EEG_SKEW_MAX_NS 10000000

struct eeg_wait {
	uint64_t id; /* 0 if it is only background */
	eeg_ref thread;
	eeg_ref site;
	enum eeg_kind kind;
	int64_t since; /* where the tries that led up to it began */
	int64_t ts;
	int64_t end;
	/* The event's own. */
	uint64_t subject;
	int64_t result;
	uint64_t extra;
	eeg_ref preemptor;
	eeg_ref channel;
	eeg_ref sleep; /* the site of a sleep since the last try */
	uint32_t object;
	uint32_t lock; /* the object that a runtime parked its thread for, or 0
			*/
	uint32_t meeting;
	uint16_t flags; /* its segment's */
	bool nested;	/* in another wait of its thread's */
	bool is_settled;
	bool is_cut_short; /* it is explained as if it were open */
	uint8_t notes;	   /* of the `owner` mark just before it */
	bool is_doubtful;  /* only a device's work can show that it waited */
	bool relocks;	   /* from its waker on, it is another wait */

	/* What explains it. A moment's thread is 0 if there is none. */
	bool was_ready;	     /* what it needed was on its way before it began */
	bool may_be_amended; /* clock error may have put its waker after its end
			      */
	bool outlived; /* the waker was killed, and lived on unrecorded until
			  ->end */
	uint8_t evidence;
	uint8_t reason;
	struct eeg_moment waker;
	struct eeg_moment ready; /* or what had come before it began */
};

typedef EEG_LIST(struct eeg_wait) eeg_waits;

/* Tries that timed out at one site, with little else between them. */
struct eeg_streak {
	eeg_ref site; /* 0 if there is none */
	uint64_t last_id;
	uint64_t tries;
	int64_t since;
	int64_t until;
	int64_t waited_ns;
	eeg_ref sleep;
};

struct eeg_hold {
	uint64_t address;
	int64_t ts;
	uint32_t thread;
	uint32_t site;
	bool is_lower_bound; /* it was taken earlier, by a folded call */
};

typedef EEG_LIST(struct eeg_hold) eeg_holds;

struct eeg_forward_pass {
	uint64_t caller; /* 0 if none is going on */
	int64_t from;
	int64_t to;
	uint32_t site; /* its first op's */
};

struct eeg_thread_state {
	struct eeg_moment last; /* its latest event */
	struct eeg_moment created_by;
	struct eeg_moment woken_by; /* as the kernel saw it */
	bool has_ended;
	bool was_joined;
	uint8_t notes;	      /* for its next wait */
	uint32_t lock;	      /* likewise */
	uint32_t latest_wait; /* these are indexes into ->pending */
	uint32_t device_wait;
	uint32_t in_flight;
	int64_t waits_until;
	int64_t throttled_until;
	struct eeg_streak streaks[2];
	eeg_holds held;
	eeg_ref request;    /* a connection on which it last asked something */
	eeg_ref helper;	    /* the thread to which it passed its latest input */
	uint32_t posted_to; /* the object that it last signalled */
	uint32_t barrier;   /* the object at which it last waited */
	/* Its latest sleep or time-out, unless it has woken a thread since. */
	eeg_ref tick_site;
	int64_t polls_since; /* not 0: the start of a tick that repeated an idle
				one */
	int64_t first_tick_ts; /* of those at that site */
	struct eeg_moment tick_end;
	struct eeg_forward_pass forward;
	struct eeg_track_state *track;
	struct eeg_timers *timers;
	struct eeg_segment
		*last_switch; /* it is stored once the next one comes */
};

struct eeg_builder {
	struct eeg_trace *trace;
	struct eeg_store *store;
	struct eeg_kinship kinship;
	eeg_gaps *gaps; /* by process */
	struct eeg_thread_state *threads;
	eeg_links links;   /* found with the present event */
	eeg_edges awaited; /* by the wait that is being explained; or else it
			      needed */
	eeg_waits pending; /* item 0 is blank */
	EEG_LIST(uint32_t) spare;
	eeg_heap by_end;
	struct eeg_messages *messages;
	struct eeg_locks_state *locks;
	struct eeg_channels_state *channels;
	struct eeg_pipes_state *pipes;
	struct eeg_lives_state *lives;
	struct eeg_meetings_state *meetings;
	struct eeg_hand_offs *hand_offs;
	struct eeg_tcp_state *tcp;
	struct eeg_queues_state *queues;
	struct eeg_tasks *tasks;
	struct eeg_map timer_sites; /* see timers.c */
	struct eeg_map mark_sites;  /* see marks.c */
	struct eeg_communicators *communicators;
	struct eeg_device_verdict device; /* on the present event */
};

static inline eeg_ref eeg_owner(const struct eeg_builder *builder,
				eeg_ref thread)
{
	return builder->trace->threads.rows[thread].process;
}

#define eeg_for_each_thread(row, builder, process)                             \
	for (const eeg_ref *                                                   \
		     row = (builder)->kinship.threads +                        \
			   (builder)->kinship.of[process].first_thread,        \
		    *row##_end =                                               \
			    row + (builder)->kinship.of[process].thread_count; \
	     row < row##_end; row++)

static inline uint64_t eeg_call_at(const struct eeg_builder *builder,
				   eeg_ref site)
{
	return builder->trace->sites.rows[site].call;
}

static inline uint64_t eeg_pair_key(uint64_t owner, uint64_t number)
{
	return number ^ owner * 0x9e3779b97f4a7c15ULL;
}

static inline bool eeg_is_open(const struct eeg_wait *wait)
{
	return wait->flags & EEG_SEGMENT_OPEN;
}

static inline void eeg_cut_short(struct eeg_wait *wait)
{
	wait->is_cut_short = true;
	wait->result = 0;
	wait->flags = (wait->flags & ~EEG_SEGMENT_TIMED_OUT) | EEG_SEGMENT_OPEN;
}

/* Takes it as the waker, if another thread did it during the wait. */
static inline bool eeg_offer_waker(struct eeg_wait *wait,
				   const struct eeg_moment *moment,
				   enum eeg_evidence_kind evidence)
{
	if (!moment->thread || moment->thread == wait->thread ||
	    moment->ts < wait->since)
		return false;
	wait->waker = *moment;
	wait->evidence = evidence;
	return true;
}

/* Adds an edge to the wait that is being explained, which has no waker. */
static inline void eeg_await(struct eeg_builder *builder, eeg_ref thread,
			     enum eeg_edge_kind kind,
			     enum eeg_evidence_kind evidence)
{
	if (thread && builder->awaited.count < EEG_EDGES_MAX / 2)
		eeg_list_add(&builder->awaited,
			     (struct eeg_edge){ .track = (uint32_t)thread,
						.kind = kind,
						.evidence = evidence });
}

/* waits.c: which calls are waits, and when each is settled. */
void eeg_waits_settle(struct eeg_builder *builder, int64_t ts);
void eeg_waits_settle_own(struct eeg_builder *builder, eeg_ref thread);
/* Returns whether it is now a pending wait. */
bool eeg_waits_feed(struct eeg_builder *builder, const struct eeg_event *event,
		    uint32_t meeting);
/* Takes in a link of messages or devices, before the wait at its end is
 * settled. */
void eeg_waits_learn(struct eeg_builder *builder, const struct eeg_link *link);
void eeg_waits_finish(struct eeg_builder *builder);
void eeg_add_wakeup(struct eeg_builder *builder, const struct eeg_moment *from,
		    struct eeg_moment to, enum eeg_evidence_kind evidence);

/* streaks.c. Taking an event gives the one that it ends, or a blank one. */
struct eeg_streak eeg_streaks_take(struct eeg_thread_state *thread,
				   const struct eeg_event *event,
				   bool timed_out);
/* The one that was going on at `ts`, or NULL. */
const struct eeg_streak *eeg_streak_at(const struct eeg_thread_state *thread,
				       int64_t ts);
/* Where the earliest began that a wait could still continue after `ts`; or
 * INT64_MAX. */
int64_t eeg_streaks_start(const struct eeg_thread_state *thread, int64_t ts);

/* segments.c: the tracks. */
void eeg_track_event(struct eeg_builder *builder, const struct eeg_event *event,
		     bool is_wait);
/* With the edges in ->awaited. */
void eeg_track_wait(struct eeg_builder *builder, const struct eeg_wait *wait,
		    eeg_ref resource);
/* Ends a segment just where this event starts. Polls on either side of it are
 * not one wait. */
void eeg_track_cut(struct eeg_builder *builder, const struct eeg_event *event);
void eeg_track_amend(struct eeg_builder *builder, const struct eeg_wait *wait);
/* What the thread needed for its call to end at `to.ts` had come already. */
void eeg_track_ready(struct eeg_builder *builder, const struct eeg_moment *from,
		     struct eeg_moment to);
/* Likewise the end of a thread or process, which it may have been polling for.
 */
void eeg_track_ended(struct eeg_builder *builder, const struct eeg_moment *end,
		     struct eeg_moment to);
void eeg_track_begin(struct eeg_builder *builder, eeg_ref thread, int64_t ts,
		     struct eeg_edge start, eeg_ref routine);
void eeg_track_end(struct eeg_builder *builder, eeg_ref thread);

/* switches.c: the kernel's view. */
void eeg_switches_feed(struct eeg_builder *builder,
		       const struct eeg_event *event);
void eeg_switches_wait(struct eeg_builder *builder,
		       const struct eeg_wait *wait);
void eeg_switches_finish(struct eeg_builder *builder);

/* locks.c and signals.c: locks; and conditions, semaphores, barriers and
 * futexes. */
struct eeg_locks_state *eeg_locks_new(const struct eeg_trace *trace);
void eeg_locks_feed(struct eeg_builder *builder, const struct eeg_event *event);
void eeg_locks_enter(struct eeg_builder *builder, struct eeg_wait *wait);
/* Explains it, and adds it to its track. */
void eeg_locks_settle(struct eeg_builder *builder, struct eeg_wait *wait);
void eeg_locks_leave(struct eeg_builder *builder, const struct eeg_wait *wait);
void eeg_locks_fork(struct eeg_builder *builder, eeg_ref parent, eeg_ref forker,
		    eeg_ref child);
void eeg_locks_exit(struct eeg_builder *builder,
		    const struct eeg_moment *ending);
void eeg_locks_state_free(struct eeg_locks_state *locks);
/* Completes a wait that has been explained: its link, and its segment. */
void eeg_conclude(struct eeg_builder *builder, struct eeg_wait *wait,
		  eeg_ref resource);

/* channels.c: sockets, pipes and eventfds. */
struct eeg_channels_state *eeg_channels_new(struct eeg_trace *trace);
void eeg_channels_feed(struct eeg_builder *builder,
		       const struct eeg_event *event);
void eeg_channels_explain(struct eeg_builder *builder, struct eeg_wait *wait);
void eeg_channels_free(struct eeg_channels_state *channels);

/* The same for a listener and the channels that it accepts. */
static inline uint64_t eeg_listener_key(const struct eeg_channel *channel)
{
	return eeg_pair_key(channel->boot_id << 32 ^ channel->net_namespace,
			    channel->path << 16 | channel->local_port);
}

/* tcp.c: what TCP_INFO showed. */
struct eeg_tcp_state *eeg_tcp_new(const struct eeg_trace *trace);
void eeg_tcp_feed(struct eeg_builder *builder, const struct eeg_event *event);
/* Gives a wait that has been explained its reason. `peer` is the channel's
 * other end, or 0. */
void eeg_tcp_explain(struct eeg_builder *builder, struct eeg_wait *wait,
		     eeg_ref peer);
void eeg_tcp_free(struct eeg_tcp_state *tcp);

/* queues.c: System V's semaphores, message queues, and the opening of FIFOs. */
struct eeg_queues_state *eeg_queues_new(void);
void eeg_queues_feed(struct eeg_builder *builder,
		     const struct eeg_event *event);
void eeg_queues_explain(struct eeg_builder *builder, struct eeg_wait *wait);
void eeg_queues_free(struct eeg_queues_state *queues);

/* pipes.c: which processes hold each end of a pipe. */
struct eeg_pipes_state *eeg_pipes_new(const struct eeg_trace *trace);
void eeg_pipes_feed(struct eeg_builder *builder, const struct eeg_event *mark);
void eeg_pipes_fork(struct eeg_builder *builder, eeg_ref parent, eeg_ref child);
void eeg_pipes_exit(struct eeg_builder *builder,
		    const struct eeg_moment *ending);
void eeg_pipes_list_holders(struct eeg_pipes_state *all,
			    const struct eeg_wait *wait);
/* Of an end of file, or a wait that never ended. False if the holders are not
 * known. */
bool eeg_pipes_explain(struct eeg_builder *builder, struct eeg_wait *wait,
		       eeg_ref partner);
void eeg_pipes_free(struct eeg_pipes_state *pipes);

/* lives.c: the starts, ends and signals of threads and processes. */
struct eeg_lives_state *eeg_lives_new(const struct eeg_builder *builder);
/* Begins the processes that start by `ts`. */
void eeg_lives_advance(struct eeg_builder *builder, int64_t ts);
void eeg_lives_feed(struct eeg_builder *builder, const struct eeg_event *event);
/* Before the waits that never ended are explained. */
void eeg_lives_finish(struct eeg_builder *builder);
void eeg_lives_explain(struct eeg_builder *builder, struct eeg_wait *wait);
void eeg_explain_by_signal(struct eeg_builder *builder, struct eeg_wait *wait);
/* Awaits the children that lived during the wait; for a channel, only if there
 * is one. */
void eeg_explain_by_child(struct eeg_builder *builder, struct eeg_wait *wait);
/* Takes the end of a process as the waker. One that was killed then died as the
 * wait ended. */
bool eeg_explain_by_ending(struct eeg_builder *builder, struct eeg_wait *wait,
			   const struct eeg_moment *ending,
			   enum eeg_evidence_kind evidence);
const struct eeg_moment *eeg_ending_of(const struct eeg_builder *builder,
				       eeg_ref process);
eeg_ref eeg_thread_with_tid(const struct eeg_builder *builder, eeg_ref process,
			    uint64_t tid);
eeg_ref eeg_thread_with_handle(const struct eeg_builder *builder,
			       eeg_ref process, uint64_t handle);
/* Whether a thread of the process may be in a call that began unrecorded. */
bool eeg_has_hidden_threads(struct eeg_builder *builder, eeg_ref process,
			    int64_t ts);
void eeg_lives_free(struct eeg_lives_state *lives);

/* meetings.c: collectives and OpenMP's barriers. Feeding gives what a wait
 * keeps as ->meeting. */
struct eeg_meetings_state *eeg_meetings_new(void);
uint32_t eeg_meetings_feed(struct eeg_builder *builder,
			   const struct eeg_event *event);
void eeg_meetings_explain(struct eeg_builder *builder, struct eeg_wait *wait);
/* After the waits that end before `ts` have been explained. */
void eeg_meetings_settle(struct eeg_builder *builder, int64_t ts);
/* Awaits the ranks that never came to a collective which holds this wait up. */
bool eeg_explain_by_absence(struct eeg_builder *builder,
			    const struct eeg_wait *wait);
void eeg_meetings_finish(struct eeg_builder *builder);
void eeg_meetings_free(struct eeg_meetings_state *meetings);

/* Of a collective of ranks. The members are in order of arrival. */
void eeg_store_meeting(struct eeg_builder *builder, const eeg_members *members);

/* communicators.c: NCCL's collectives. It takes calls to devices, and their
 * work. */
struct eeg_communicators *eeg_communicators_new(void);
void eeg_communicators_feed(struct eeg_builder *builder,
			    const struct eeg_event *event);
/* And frees them. */
void eeg_communicators_finish(struct eeg_builder *builder);

/* marks.c: what might end a step. It takes spans and collectives. */
void eeg_marks_feed(struct eeg_builder *builder, const struct eeg_event *event);

/* turns.c: an event loop's tasks. */
eeg_task_observer eeg_turns_observe;
void eeg_turns_store(struct eeg_builder *builder, const struct eeg_task *task,
		     int64_t to, uint16_t flags);

/* timers.c: those of a loop that has no tasks. Feed it before the event's
 * track. */
void eeg_timers_feed(struct eeg_builder *builder,
		     const struct eeg_event *event);
void eeg_timers_finish(struct eeg_builder *builder, eeg_ref thread);

/* runtime_locks.c: whether an await at this site is for a lock. */
bool eeg_awaits_lock(struct eeg_builder *builder, eeg_ref site);

/* hand_offs.c: tasks, and a graph's Send and Recv. */
struct eeg_hand_offs *eeg_hand_offs_new(void);
void eeg_hand_offs_feed(struct eeg_builder *builder,
			const struct eeg_event *event,
			const struct eeg_moment *now);
void eeg_hand_offs_free(struct eeg_hand_offs *hand_offs);

/* sqlite.c. Of a sleep, which may be a wait for a lock. */
void eeg_explain_busy_database(struct eeg_builder *builder,
			       struct eeg_wait *wait);

#endif
