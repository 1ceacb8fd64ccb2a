/* SPDX-License-Identifier: Apache-2.0 */
/* Which calls are waits, and when each is settled. */
#include <errno.h>

#include "format/process_file.h"
#include "tools/graph/build/builder.h"

/* No call times out sooner. */
#define SHORTEST_TIME_OUT_NS 20000
#define NESTING_FRAMES_MAX 64
#define HAND_OFFS_MAX 8

void eeg_add_wakeup(struct eeg_builder *builder, const struct eeg_moment *from,
		    struct eeg_moment to, enum eeg_evidence_kind evidence)
{
	if (from->id && to.id)
		eeg_list_add(&builder->links,
			     (struct eeg_link){ .type = EEG_LINK_WAKEUP,
						.from = *from,
						.to = to.id,
						.to_thread = to.thread,
						.evidence = evidence,
						.delay_ns = to.ts - from->ts });
}

static bool is_linked(const struct eeg_builder *builder,
		      const struct eeg_wait *wait)
{
	return eeg_kind_calls_device(wait->kind) ||
	       (wait->evidence == EEG_BY_OBSERVED &&
		(wait->kind == EEG_KIND_RECEIVE ||
		 wait->kind == EEG_KIND_RELAY) &&
		wait->result > 0 &&
		eeg_site_call(builder->trace, wait->waker.site)->kind !=
			EEG_KIND_RECEIVE);
}

/*
 * A thread that has handed its latest input on waits only for more. Whoever
 * waits for its answer is then waiting for the thread that has the work.
 */
static eeg_ref helper_of(const struct eeg_builder *builder, eeg_ref thread,
			 eeg_ref asker)
{
	const struct eeg_thread_state *state = &builder->threads[thread];
	enum eeg_kind kind = builder->pending.items[state->in_flight].kind;

	return state->helper != asker &&
			       !builder->threads[state->helper].has_ended &&
			       (kind == EEG_KIND_POLL ||
				kind == EEG_KIND_WAIT ||
				kind == EEG_KIND_RECEIVE ||
				kind == EEG_KIND_ACCEPT) &&
			       !(kind == EEG_KIND_RECEIVE &&
				 builder->pending.items[state->in_flight]
						 .channel == state->request) ?
		       state->helper :
		       0;
}

static void follow_hand_offs(struct eeg_builder *builder,
			     const struct eeg_wait *wait)
{
	struct eeg_edge *edge = builder->awaited.items;

	if (!builder->awaited.count) {
		if (wait->kind == EEG_KIND_POLL || wait->kind == EEG_KIND_WAIT)
			eeg_await(builder, helper_of(builder, wait->thread, 0),
				  EEG_EDGE_AWAIT, EEG_BY_HAND_OFF);
		return;
	}
	for (int i = 0;
	     wait->channel && edge->kind == EEG_EDGE_AWAIT &&
	     i < HAND_OFFS_MAX && helper_of(builder, edge->track, wait->thread);
	     i++) {
		edge->track =
			(uint32_t)helper_of(builder, edge->track, wait->thread);
		edge->evidence = EEG_BY_HAND_OFF;
	}
}

void eeg_conclude(struct eeg_builder *builder, struct eeg_wait *wait,
		  eeg_ref resource)
{
	struct eeg_thread_state *waker = &builder->threads[wait->waker.thread];

	if (eeg_is_open(wait) && !resource && wait->kind != EEG_KIND_SLEEP &&
	    !eeg_explain_by_absence(builder, wait))
		follow_hand_offs(builder, wait);
	if (wait->is_cut_short) {
		wait->flags &= ~EEG_SEGMENT_OPEN;
		eeg_pipes_list_holders(builder->pipes, wait);
	}
	if (wait->is_cut_short ||
	    (wait->outlived && (wait->flags & EEG_SEGMENT_UNTIMED)))
		eeg_store_segment(builder->store, EEG_LAYER_INTERRUPTIONS, 0,
				  &(struct eeg_segment){ .from = wait->since,
							 .to = wait->end });
	if (wait->waker.thread && !is_linked(builder, wait))
		eeg_add_wakeup(builder, &wait->waker,
			       (struct eeg_moment){ wait->id, wait->end,
						    (uint32_t)wait->thread, 0 },
			       wait->evidence);
	if (wait->kind == EEG_KIND_OFF_CPU) {
		eeg_switches_wait(builder, wait);
	} else {
		if (wait->id && !wait->nested)
			eeg_track_wait(builder, wait, resource);
		if (wait->waker.thread && !resource) {
			waker->tick_site = 0;
			if (eeg_owner(builder, wait->waker.thread) ==
			    eeg_owner(builder, wait->thread))
				waker->helper = wait->thread;
		}
	}
	builder->awaited.count = 0;
}

static void explain(struct eeg_builder *builder, struct eeg_wait *wait)
{
	/* So Ctrl-C ends a hang, or the death of a peer. */
	if ((wait->flags & EEG_SEGMENT_UNTIMED) &&
	    (wait->result == -EINTR || wait->result == -EPIPE ||
	     wait->result == -ECONNRESET))
		eeg_cut_short(wait);
	if (wait->result == -EINTR) {
		eeg_explain_by_signal(builder, wait);
	} else if (wait->object) {
		eeg_locks_settle(builder, wait);
		return;
	} else if (wait->flags & EEG_SEGMENT_TIMED_OUT) {
		/* Nothing ended it. */
	} else if (wait->meeting) {
		eeg_meetings_explain(builder, wait);
	} else if (wait->kind == EEG_KIND_IPC || wait->kind == EEG_KIND_OPEN) {
		eeg_queues_explain(builder, wait);
	} else if (wait->channel || wait->kind == EEG_KIND_POLL) {
		eeg_channels_explain(builder, wait);
	} else {
		if (wait->kind == EEG_KIND_SLEEP)
			eeg_explain_busy_database(builder, wait);
		eeg_lives_explain(builder, wait);
	}
	eeg_conclude(builder, wait, 0);
}

static void let_go(struct eeg_builder *builder, uint32_t index)
{
	struct eeg_wait *wait = &builder->pending.items[index];

	if (wait->object)
		eeg_locks_leave(builder, wait);
	wait->id = wait->thread = 0;
	eeg_list_add(&builder->spare, index);
}

void eeg_waits_settle(struct eeg_builder *builder, int64_t ts)
{
	while (builder->by_end.count && builder->by_end.items->key < ts) {
		uint32_t index = (uint32_t)builder->by_end.items->tie;

		eeg_heap_pop(&builder->by_end);
		if (!builder->pending.items[index].is_settled)
			explain(builder, &builder->pending.items[index]);
		let_go(builder, index);
	}
}

void eeg_waits_settle_own(struct eeg_builder *builder, eeg_ref thread)
{
	struct eeg_wait *wait =
		&builder->pending.items[builder->threads[thread].latest_wait];

	if (wait->thread != thread || wait->is_settled || eeg_is_open(wait) ||
	    wait->end != builder->threads[thread].waits_until)
		return;
	explain(builder, wait);
	if (wait->object)
		eeg_locks_leave(builder, wait);
	wait->object = 0;
	wait->is_settled = true;
}

void eeg_waits_learn(struct eeg_builder *builder, const struct eeg_link *link)
{
	const struct eeg_thread_state *thread =
		&builder->threads[link->to_thread];
	struct eeg_wait *wait =
		&builder->pending.items[link->type == EEG_LINK_MESSAGE ?
						thread->latest_wait :
						thread->device_wait];

	if (link->type != EEG_LINK_LAUNCH && wait->id == link->to &&
	    !eeg_is_open(wait)) {
		wait->waker = link->from;
		if (link->type == EEG_LINK_WAKEUP)
			wait->evidence = link->evidence;
	} else if (link->was_queued &&
		   eeg_arrival_of(link) >= thread->waits_until) {
		/* What a library reads inside its own wait, as MPI does, must
		 * not make that wait seem to be work. */
		eeg_track_ready(builder, &link->from,
				(struct eeg_moment){
					link->to, eeg_arrival_of(link),
					link->to_thread, thread->last.site });
	}
}

static bool is_file(const struct eeg_builder *builder,
		    const struct eeg_event *event)
{
	return (eeg_kind_transfers(event->kind) &&
		builder->trace->channels.rows[event->subject].type <=
			EEG_CHANNEL_FILE) ||
	       (event->kind == EEG_KIND_OPEN && !event->extra);
}

static bool may_block(const struct eeg_builder *builder,
		      const struct eeg_event *event, uint64_t call)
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
	case EEG_KIND_SYNC:
		return !eeg_call_is(call, EEG_IS_FILE_LOCK) ||
		       !(event->extra & EEG_FILE_UNLOCK);
	case EEG_KIND_JOIN:
	case EEG_KIND_SLEEP:
	case EEG_KIND_CHILD:
	case EEG_KIND_POLL:
	case EEG_KIND_CONNECT:
	case EEG_KIND_ACCEPT:
	case EEG_KIND_SEND:
	case EEG_KIND_RECEIVE:
	case EEG_KIND_RELAY:
	case EEG_KIND_MEETING:
	case EEG_KIND_LOOKUP:
	case EEG_KIND_OPEN:
	case EEG_KIND_IPC:
	case EEG_KIND_RING:
		return true;
	default:
		return eeg_kind_calls_device(event->kind) &&
		       builder->device.may_wait;
	}
}

static bool has_timed_out(const struct eeg_event *event, uint64_t call)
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
	       event->result == -EINPROGRESS || event->result == -ENOMSG ||
	       (event->result == -EACCES &&
		eeg_call_is(call, EEG_IS_FILE_LOCK));
}

static uint32_t add_wait(struct eeg_builder *builder,
			 const struct eeg_event *event)
{
	uint32_t index = builder->spare.count ?
				 builder->spare.items[--builder->spare.count] :
				 (uint32_t)builder->pending.count;

	if (index == builder->pending.count)
		eeg_list_add(&builder->pending, (struct eeg_wait){ 0 });
	builder->pending.items[index] = (struct eeg_wait){
		.id = event->id,
		.thread = event->thread,
		.site = event->site,
		.kind = event->kind,
		.since = event->ts,
		.ts = event->ts,
		.end = event->ts + event->dur,
		.subject = event->subject,
		.result = event->result,
		.extra = event->extra,
		.flags = event->unfinished ? EEG_SEGMENT_OPEN : 0,
	};
	return index;
}

static void schedule(struct eeg_builder *builder, uint32_t index)
{
	eeg_heap_push(&builder->by_end,
		      (struct eeg_heap_item){ builder->pending.items[index].end,
					      index, NULL });
}

static void set_channel(struct eeg_wait *wait, const struct eeg_event *event)
{
	if (eeg_subject_is_channel(event->kind))
		wait->channel = event->subject;
	if ((event->kind == EEG_KIND_POLL && event->extra) ||
	    event->kind == EEG_KIND_CONNECT || event->kind == EEG_KIND_OPEN)
		wait->channel = event->extra;
	if (event->kind == EEG_KIND_SEND || event->kind == EEG_KIND_RELAY ||
	    (event->kind == EEG_KIND_POLL &&
	     eeg_attribute_of(event, EEG_ATTRIBUTE_writable)))
		wait->flags |= EEG_SEGMENT_FOR_ROOM;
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

/* However short they are, these say what the thread needed. */
static bool is_dependency(const struct eeg_event *event, uint32_t meeting)
{
	return event->kind == EEG_KIND_JOIN || event->kind == EEG_KIND_CHILD ||
	       meeting;
}

static void note_tick(struct eeg_thread_state *thread,
		      const struct eeg_event *event, bool is_tick)
{
	thread->polls_since =
		is_tick && thread->tick_site == event->site ? event->ts : 0;
	thread->tick_site = is_tick ? event->site : 0;
	thread->tick_end = eeg_moment_of(event);
	thread->tick_end.ts += event->dur;
	if (!thread->polls_since)
		thread->first_tick_ts = event->ts;
}

static bool is_untimed(const struct eeg_builder *builder,
		       const struct eeg_wait *wait)
{
	return wait->kind != EEG_KIND_POLL && wait->kind != EEG_KIND_SLEEP &&
	       !eeg_site_is(builder->trace, wait->site, EEG_IS_TIMED);
}

/* A long wait, after which its process did little but end. */
static bool may_have_hung(const struct eeg_builder *builder,
			  const struct eeg_wait *wait)
{
	int64_t ns = wait->end - wait->ts;

	return ns >= EEG_HUNG_NS && !eeg_is_open(wait) &&
	       is_untimed(builder, wait) && wait->result != -EAGAIN &&
	       wait->result != -ETIMEDOUT &&
	       eeg_process_of(builder->trace, wait->thread)->ending !=
		       EEG_ENDING_STILL_RUNNING &&
	       builder->kinship.of[eeg_owner(builder, wait->thread)].end_ts -
			       wait->end <
		       ns;
}

static bool take_call(struct eeg_builder *builder,
		      const struct eeg_event *event, uint32_t meeting)
{
	struct eeg_thread_state *thread = &builder->threads[event->thread];
	uint64_t call = eeg_call_at(builder, event->site);
	struct eeg_streak streak = { 0 };
	struct eeg_wait *wait;
	uint32_t index;
	uint8_t notes = thread->notes;
	bool timed_out;

	thread->notes = 0;
	if (thread->in_flight &&
	    !is_made_under(builder->trace, event->site,
			   builder->pending.items[thread->in_flight].site)) {
		let_go(builder, thread->in_flight);
		thread->in_flight = 0;
	}
	if (!may_block(builder, event, call))
		return false;
	timed_out = has_timed_out(event, call);
	if (!is_file(builder, event))
		streak = eeg_streaks_take(thread, event, timed_out);
	if (!streak.site && !event->unfinished && !event->contended &&
	    (timed_out ? event->dur < SHORTEST_TIME_OUT_NS :
			 event->dur < EEG_SHORTEST_WAIT_NS &&
				 !is_dependency(event, meeting)))
		return false;
	index = add_wait(builder, event);
	wait = &builder->pending.items[index];
	wait->flags |= timed_out ? EEG_SEGMENT_TIMED_OUT : 0;
	if (event->kind == EEG_KIND_SLEEP &&
	    eeg_streaks_start(thread, wait->end) < event->ts)
		wait->flags |= EEG_SEGMENT_RETRIES;
	wait->meeting = meeting;
	wait->notes = notes;
	wait->is_doubtful = eeg_kind_calls_device(event->kind) &&
			    builder->device.is_doubtful;
	wait->nested = event->ts < thread->waits_until || thread->in_flight;
	wait->since = streak.site ? streak.since : wait->ts;
	wait->sleep = streak.sleep;
	set_channel(wait, event);
	wait->flags |= may_have_hung(builder, wait) ? EEG_SEGMENT_UNTIMED : 0;
	if (timed_out || event->kind == EEG_KIND_SLEEP ||
	    (event->dur >= EEG_UNBLOCKED_NS &&
	     !(wait->flags & EEG_SEGMENT_FOR_ROOM) &&
	     event->kind != EEG_KIND_LOCK))
		note_tick(thread, event,
			  timed_out || event->kind == EEG_KIND_SLEEP);
	if (event->kind == EEG_KIND_LOCK || event->kind == EEG_KIND_WAIT ||
	    eeg_call_is(call, EEG_IS_FILE_LOCK))
		eeg_locks_enter(builder, wait);
	*(eeg_kind_calls_device(event->kind) ? &thread->device_wait :
					       &thread->latest_wait) = index;
	if (!event->unfinished) {
		thread->waits_until = EEG_MAX(thread->waits_until, wait->end);
		schedule(builder, index);
	} else if (thread->in_flight) {
		let_go(builder, index);
	} else {
		thread->in_flight = index;
	}
	return true;
}

bool eeg_waits_feed(struct eeg_builder *builder, const struct eeg_event *event,
		    uint32_t meeting)
{
	uint32_t index;

	if (event->kind != EEG_KIND_OFF_CPU)
		return eeg_kind_is_call(event->kind) &&
		       take_call(builder, event, meeting);
	index = add_wait(builder, event);
	builder->pending.items[index].preemptor = eeg_checked_string(
		builder->trace, eeg_attribute_of(event, EEG_ATTRIBUTE_rival));
	schedule(builder, index);
	return true;
}

/* A thread that was polling when the trace ended is between two calls. */
static uint32_t add_spinning_wait(struct eeg_builder *builder, eeg_ref row,
				  int64_t end)
{
	const struct eeg_streak *streak =
		eeg_streak_at(&builder->threads[row], end);
	uint32_t index;

	if (!streak ||
	    eeg_site_call(builder->trace, streak->site)->kind != EEG_KIND_POLL)
		return 0;
	index = add_wait(builder, &(struct eeg_event){ .id = streak->last_id,
						       .thread = row,
						       .site = streak->site,
						       .kind = EEG_KIND_POLL,
						       .ts = streak->until,
						       .unfinished = true });
	builder->pending.items[index].since = streak->since;
	return index;
}

void eeg_waits_finish(struct eeg_builder *builder)
{
	size_t count = builder->trace->threads.count;

	eeg_lives_finish(builder);
	for (eeg_ref row = 1; row < count; row++) {
		struct eeg_thread_state *thread = &builder->threads[row];
		int64_t end =
			builder->kinship.of[eeg_owner(builder, row)].end_ts;
		struct eeg_wait *wait;

		if (!thread->in_flight && !thread->has_ended &&
		    thread->last.thread)
			thread->in_flight =
				add_spinning_wait(builder, row, end);
		if (thread->has_ended)
			thread->in_flight = 0;
		if (!thread->in_flight)
			continue;
		wait = &builder->pending.items[thread->in_flight];
		wait->end = EEG_MAX(wait->end, end);
		if (is_untimed(builder, wait))
			wait->flags |= EEG_SEGMENT_UNTIMED;
	}
	/* Only now, since each is explained by where the others are. */
	for (eeg_ref row = 1; row < count; row++)
		if (builder->threads[row].in_flight)
			explain(builder,
				&builder->pending.items[builder->threads[row]
								.in_flight]);
}
