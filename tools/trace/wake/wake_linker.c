/* SPDX-License-Identifier: Apache-2.0 */
/* Which calls are waits, and when each is settled. */
#include <errno.h>

#include "tools/trace/attributes.h"

#include "tools/trace/wake/state.h"

/* No call blocks and comes back sooner; and none times out sooner. */
#define SHORTEST_WAIT_NS 2000
#define SHORTEST_TIME_OUT_NS 20000
#define NESTING_FRAMES_MAX 64

struct eeg_wake_linker *eeg_wake_linker_new(struct eeg_trace *trace,
					    const struct eeg_linker *messages,
					    int64_t horizon,
					    struct eeg_wake_results *results)
{
	struct eeg_wake_linker *linker = eeg_alloc(1, sizeof(*linker));

	linker->trace = trace;
	linker->messages = messages;
	linker->results = results;
	linker->horizon = horizon ? horizon : INT64_MAX;
	linker->threads =
		eeg_alloc(trace->threads.count, sizeof(*linker->threads));
	eeg_kinship_init(&linker->kinship, trace);
	linker->objects = eeg_objects_new();
	linker->conversations = eeg_conversations_new(trace);
	linker->lives = eeg_lives_new(trace);
	linker->meetings = eeg_meetings_new();
	linker->hand_offs = eeg_hand_offs_new();
	eeg_list_add(&linker->pending, (struct eeg_wait){ 0 });
	return linker;
}

void eeg_add_wakeup(struct eeg_wake_linker *linker,
		    const struct eeg_moment *from, uint64_t to, eeg_ref thread,
		    int64_t end)
{
	if (from->id && to)
		eeg_list_add(&linker->results->links,
			     (struct eeg_link){ .type = EEG_LINK_WAKEUP,
						.from = *from,
						.to = to,
						.to_thread = (uint32_t)thread,
						.delay_ns = end - from->ts });
}

static bool uses_object(enum eeg_kind kind)
{
	return kind == EEG_KIND_LOCK || kind == EEG_KIND_WAIT;
}

static void explain(struct eeg_wake_linker *linker, struct eeg_wait *wait)
{
	if (wait->result == -EINTR)
		eeg_explain_by_signal(linker, wait);
	else if (wait->fruitless && wait->kind != EEG_KIND_LOCK)
		return;
	else if (wait->meeting)
		eeg_meetings_explain(linker, wait);
	else if (uses_object(wait->kind))
		eeg_objects_explain(linker, wait);
	else if (wait->channel || wait->kind == EEG_KIND_POLL)
		eeg_conversations_explain(linker, wait);
	else
		eeg_lives_explain(linker, wait);
}

static void let_go(struct eeg_wake_linker *linker, uint32_t index)
{
	struct eeg_wait *wait = &linker->pending.items[index];

	if (wait->object)
		eeg_objects_leave(linker, wait);
	wait->id = wait->thread = 0;
	eeg_list_add(&linker->spare, index);
}

static void settle(struct eeg_wake_linker *linker, uint32_t index)
{
	struct eeg_wait *wait = &linker->pending.items[index];
	uint64_t linked = wait->waker.id; /* by another linker */

	explain(linker, wait);
	if (wait->waker.thread && wait->waker.id != linked)
		eeg_add_wakeup(linker, &wait->waker, wait->id, wait->thread,
			       wait->end);
	if (wait->waker.thread && wait->kind != EEG_KIND_LOCK &&
	    wait->kind != EEG_KIND_OFF_CPU &&
	    eeg_owner(linker, wait->waker.thread) ==
		    eeg_owner(linker, wait->thread))
		linker->threads[wait->waker.thread].helper = wait->thread;
	if (wait->id)
		eeg_list_add(&linker->results->waits, *wait);
	let_go(linker, index);
}

void eeg_wake_linker_settle(struct eeg_wake_linker *linker, int64_t ts)
{
	while (linker->by_end.count && linker->by_end.items->key < ts) {
		uint32_t index = (uint32_t)linker->by_end.items->tie;

		eeg_heap_pop(&linker->by_end);
		settle(linker, index);
	}
	if (linker->has_meetings)
		eeg_meetings_settle(linker, ts);
}

void eeg_wake_linker_learn(struct eeg_wake_linker *linker,
			   const struct eeg_link *link)
{
	const struct eeg_thread_state *thread =
		&linker->threads[link->to_thread];
	struct eeg_wait *wait =
		&linker->pending.items[link->type == EEG_LINK_MESSAGE ?
					       thread->latest_wait :
					       thread->device_wait];

	if (link->type != EEG_LINK_LAUNCH && wait->id == link->to &&
	    !wait->unfinished)
		wait->waker = link->from;
}

static bool is_file(const struct eeg_wake_linker *linker,
		    const struct eeg_event *event)
{
	return eeg_kind_transfers(event->kind) &&
	       linker->trace->channels.rows[event->subject].type <=
		       EEG_CHANNEL_FILE;
}

static bool may_block(const struct eeg_event *event, uint64_t call)
{
	switch (event->kind) {
	case EEG_KIND_LOCK:
		return event->dur || event->result || event->unfinished;
	case EEG_KIND_WAIT:
		/* Else the thread ran the routine itself, or the word had
		 * changed. */
		return (call != EEG_CALL_pthread_once &&
			call != EEG_CALL_futex) ||
		       event->contended ||
		       (event->unfinished && call == EEG_CALL_futex);
	case EEG_KIND_JOIN:
	case EEG_KIND_SLEEP:
	case EEG_KIND_CHILD:
	case EEG_KIND_POLL:
	case EEG_KIND_CONNECT:
	case EEG_KIND_ACCEPT:
	case EEG_KIND_SEND:
	case EEG_KIND_RECEIVE:
	case EEG_KIND_RELAY:
	case EEG_KIND_SYNC:
	case EEG_KIND_MEETING:
		return true;
	default:
		return eeg_call_waits_for_device(call) && !event->nested;
	}
}

static bool is_fruitless(const struct eeg_event *event, uint64_t call)
{
	if (event->unfinished || event->kind == EEG_KIND_SLEEP ||
	    eeg_kind_calls_device(event->kind))
		return false;
	if (!event->result)
		return event->kind == EEG_KIND_POLL ||
		       (event->kind == EEG_KIND_CHILD &&
			call != EEG_CALL_system && call != EEG_CALL_pclose);
	return event->result == -ETIMEDOUT || event->result == -EAGAIN ||
	       event->result == -EBUSY || event->result == -EINTR ||
	       event->result == -EINPROGRESS;
}

static uint32_t add_wait(struct eeg_wake_linker *linker,
			 const struct eeg_event *event, uint64_t id)
{
	uint32_t index = linker->spare.count ?
				 linker->spare.items[--linker->spare.count] :
				 (uint32_t)linker->pending.count;
	bool cut = event->ts + event->dur >= linker->horizon;

	if (index == linker->pending.count)
		eeg_list_add(&linker->pending, (struct eeg_wait){ 0 });
	linker->pending.items[index] = (struct eeg_wait){
		.id = id,
		.thread = event->thread,
		.site = event->site,
		.kind = event->kind,
		.since = event->ts,
		.ts = event->ts,
		.end = cut ? linker->horizon : event->ts + event->dur,
		.subject = event->subject,
		.result = cut ? 0 : event->result,
		.extra = event->extra,
		.unfinished = event->unfinished || cut,
	};
	return index;
}

static void schedule(struct eeg_wake_linker *linker, uint32_t index)
{
	eeg_heap_push(&linker->by_end,
		      (struct eeg_heap_item){ linker->pending.items[index].end,
					      index, NULL });
}

static void set_channel(struct eeg_wait *wait, const struct eeg_event *event)
{
	if (eeg_subject_is_channel(event->kind))
		wait->channel = event->subject;
	if ((event->kind == EEG_KIND_POLL && event->extra) ||
	    event->kind == EEG_KIND_CONNECT)
		wait->channel = event->extra;
	wait->outward = event->kind == EEG_KIND_SEND ||
			event->kind == EEG_KIND_RELAY ||
			(event->kind == EEG_KIND_POLL &&
			 eeg_attribute_of(event, EEG_ATTRIBUTE_writable));
}

/* A signal handler's calls, and a library's own, are made under the call's
 * stack. */
static bool is_made_under(const struct eeg_trace *trace, eeg_ref inner_site,
			  eeg_ref outer_site)
{
	eeg_ref outer = trace->sites.rows[outer_site].stack,
		stack = trace->sites.rows[inner_site].stack;

	for (int i = 0; stack && i < NESTING_FRAMES_MAX; i++) {
		stack = trace->stacks.rows[stack].caller;
		if (stack == outer)
			return outer;
	}
	return false;
}

static void take_call(struct eeg_wake_linker *linker, struct eeg_event *event,
		      const struct eeg_moment *now, uint32_t meeting)
{
	struct eeg_thread_state *thread = &linker->threads[event->thread];
	uint64_t call = eeg_call_at(linker, event->site);
	struct eeg_streak streak = { 0 };
	struct eeg_wait *wait;
	uint32_t index;
	bool fruitless;

	if (thread->in_flight &&
	    !is_made_under(linker->trace, event->site,
			   linker->pending.items[thread->in_flight].site)) {
		let_go(linker, thread->in_flight);
		thread->in_flight = 0;
	}
	if (!may_block(event, call))
		return;
	fruitless = is_fruitless(event, call) &&
		    event->ts + event->dur < linker->horizon;
	if (!is_file(linker, event))
		streak = eeg_streaks_take(thread, event, now, fruitless);
	if (!streak.site && !event->unfinished && !event->contended &&
	    event->dur < (fruitless ? SHORTEST_TIME_OUT_NS : SHORTEST_WAIT_NS))
		return;
	index = add_wait(linker, event, now->id);
	wait = &linker->pending.items[index];
	wait->fruitless = fruitless;
	wait->meeting = meeting;
	wait->nested = event->ts < thread->waits_until || thread->in_flight;
	wait->since = streak.site ? streak.since : wait->ts;
	wait->nap = streak.nap;
	set_channel(wait, event);
	if (uses_object(event->kind))
		eeg_objects_enter(linker, wait);
	event->is_wait = true;
	*(eeg_kind_calls_device(event->kind) ? &thread->device_wait :
					       &thread->latest_wait) = index;
	if (!wait->unfinished) {
		thread->waits_until = EEG_MAX(thread->waits_until, wait->end);
		schedule(linker, index);
	} else if (thread->in_flight) {
		let_go(linker, index);
	} else {
		thread->in_flight = index;
	}
}

static void take_switch(struct eeg_wake_linker *linker, struct eeg_event *event,
			uint64_t id)
{
	uint32_t index = add_wait(linker, event, id);

	linker->pending.items[index].rival = eeg_checked_string(
		linker->trace, eeg_attribute_of(event, EEG_ATTRIBUTE_rival));
	event->is_wait = true;
	schedule(linker, index);
}

/* Returns the meeting that it enters, if any. */
static uint32_t take_work(struct eeg_wake_linker *linker,
			  const struct eeg_event *event,
			  const struct eeg_moment *now)
{
	if (event->kind == EEG_KIND_MEETING ||
	    eeg_call_at(linker, event->site) == EEG_CALL_collective_op) {
		linker->has_meetings = true;
		return eeg_meetings_enter(linker, event, now);
	}
	if (event->subject)
		eeg_hand_offs_feed(linker, event, now);
	return 0;
}

void eeg_wake_linker_feed(struct eeg_wake_linker *linker,
			  struct eeg_event *event, bool wanted)
{
	struct eeg_moment now = eeg_moment_of(event, wanted);
	uint32_t meeting = 0;

	if (event->ts >= linker->horizon ||
	    event->kind == EEG_KIND_CHECKPOINT ||
	    event->kind == EEG_KIND_DEVICE_WORK)
		return;
	eeg_lives_feed(linker, event, &now);
	if (event->kind == EEG_KIND_OFF_CPU)
		take_switch(linker, event, now.id);
	if (event->kind == EEG_KIND_SPAN || event->kind >= EEG_KIND_ASYNC)
		meeting = take_work(linker, event, &now);
	if (eeg_kind_is_call(event->kind))
		take_call(linker, event, &now, meeting);
	if (eeg_subject_is_channel(event->kind) ||
	    event->kind == EEG_KIND_CONNECT)
		eeg_conversations_feed(linker, event, &now);
	else
		eeg_objects_feed(linker, event, &now);
}

/* A thread that was polling when the trace ended is between two calls. */
static uint32_t add_spinning_wait(struct eeg_wake_linker *linker, eeg_ref row,
				  int64_t end)
{
	const struct eeg_streak *streak =
		eeg_streak_at(&linker->threads[row], end);
	uint32_t index;

	if (!streak ||
	    eeg_site_call(linker->trace, streak->site)->kind != EEG_KIND_POLL)
		return 0;
	index = add_wait(linker,
			 &(struct eeg_event){ .thread = row,
					      .site = streak->site,
					      .kind = EEG_KIND_POLL,
					      .ts = streak->until,
					      .unfinished = true },
			 streak->last_id);
	linker->pending.items[index].since = streak->since;
	return index;
}

void eeg_wake_linker_finish(struct eeg_wake_linker *linker)
{
	eeg_wake_linker_settle(linker, INT64_MAX);
	eeg_meetings_finish(linker);
	for (eeg_ref row = 1; row < linker->trace->threads.count; row++) {
		struct eeg_thread_state *thread = &linker->threads[row];

		struct eeg_wait *wait;
		int64_t end;

		if (thread->has_ended || !thread->last.thread)
			continue;
		end = EEG_MIN(
			linker->horizon,
			linker->kinship.of[eeg_owner(linker, row)].end_ts);
		if (!thread->in_flight)
			thread->in_flight = add_spinning_wait(linker, row, end);
		wait = &linker->pending.items[thread->in_flight];
		if (thread->in_flight)
			wait->end = EEG_MAX(wait->end, end);
		wait->helper = thread->helper;
	}
	/* Only now, since each is explained by where the others are. */
	for (eeg_ref row = 1; row < linker->trace->threads.count; row++) {
		struct eeg_wait *wait =
			&linker->pending.items[linker->threads[row].in_flight];

		if (!wait->id || linker->threads[row].has_ended)
			continue;
		explain(linker, wait);
		eeg_list_add(&linker->results->waits, *wait);
	}
}

void eeg_wake_linker_free(struct eeg_wake_linker *linker)
{
	for (size_t row = 0; row < linker->trace->threads.count; row++)
		eeg_list_free(&linker->threads[row].held);
	eeg_objects_free(linker->objects);
	eeg_conversations_free(linker->conversations);
	eeg_lives_free(linker->lives);
	eeg_meetings_free(linker->meetings);
	eeg_hand_offs_free(linker->hand_offs);
	eeg_list_free(&linker->pending);
	eeg_list_free(&linker->spare);
	eeg_list_free(&linker->by_end);
	eeg_kinship_free(&linker->kinship);
	free(linker->threads);
	free(linker);
}
