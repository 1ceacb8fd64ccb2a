/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Cutting each track into segments.
 *
 * A wait gets a segment. The time between waits is running, and is cut wherever
 * it would get another name: at a span's ends, and at a call that follows a
 * silence. A run of quick calls is cut only now and then.
 *
 * The latest segments are held back while they may still change. A wait that
 * ends a streak of tries takes their place, and one that lacked a waker may get
 * one.
 */
#include <string.h>

#include "format/process_file.h"
#include "tools/graph/build/builder.h"

/* A silence or a span this long gets a segment, and so does this much of
 * shorter ones. */
#define GRAIN_NS 10000
#define CROWD_NS 100000
#define LOCAL_DELAY_MAX_NS 20000000
#define SPANS_MAX 4096
#define HELD_BACK_MAX 256
#define READY_MAX 4

struct open_span {
	int64_t end;
	eeg_ref site;
	bool is_open;
};

struct draft {
	struct eeg_segment segment;
	struct eeg_edge edges[READY_MAX];
};

struct eeg_track_state {
	eeg_ref row;
	int64_t until;	     /* the end of its segments */
	int64_t quiet_since; /* the end of its latest call */
	int64_t running_since;
	int64_t busy_until; /* by its latest task, or call */
	int64_t amendable_until;
	int64_t tick_until;  /* the end of its latest wait, if that repeated a
				tick */
	int64_t joins_since; /* the start of its latest waits, if all were joins
			      */
	eeg_ref routine;     /* the site of its start */
	eeg_ref last_site;
	EEG_LIST(struct open_span) spans;
	EEG_LIST(struct draft) drafts;
	struct draft ready; /* edges for the segment that reaches its ->to */
	int64_t started_ts;
	bool has_samples;
	bool is_done;
};

static void store(struct eeg_builder *builder,
		  const struct eeg_track_state *track, struct draft *draft)
{
	draft->segment.edges = draft->edges;
	eeg_store_segment(builder->store, EEG_LAYER_CALLS, track->row,
			  &draft->segment);
}

/* Stores the drafts that end by `ts`. */
static void release(struct eeg_builder *builder, struct eeg_track_state *track,
		    int64_t ts)
{
	size_t count = 0;

	while (count < track->drafts.count &&
	       track->drafts.items[count].segment.to <= ts)
		store(builder, track, &track->drafts.items[count++]);
	track->drafts.count -= count;
	if (count && track->drafts.count)
		memmove(track->drafts.items, track->drafts.items + count,
			track->drafts.count * sizeof(struct draft));
}

/* A very long streak becomes one draft, like the longest of its parts' states.
 */
static void coalesce(struct eeg_track_state *track)
{
	struct draft *drafts = track->drafts.items, *best = drafts;
	int64_t ns[EEG_STATES] = { 0 }, from = drafts->segment.from;

	eeg_for_each(draft, &track->drafts) {
		ns[draft->segment.state] +=
			draft->segment.to - draft->segment.from;
		best = ns[draft->segment.state] > ns[best->segment.state] ?
			       draft :
			       best;
	}
	*drafts = *best;
	drafts->segment.from = from;
	drafts->segment.to = track->until;
	track->drafts.count = 1;
}

/* It goes from where the last one ended. */
static void add(struct eeg_builder *builder, struct eeg_track_state *track,
		struct draft *draft)
{
	int64_t streak_ts = eeg_streaks_start(&builder->threads[track->row],
					      draft->segment.to);

	draft->segment.from = track->until;
	track->until = draft->segment.to =
		EEG_MAX(draft->segment.to, track->until);
	if (draft->segment.from >= track->amendable_until &&
	    !track->tick_until) {
		release(builder, track, streak_ts);
		if (!track->drafts.count && draft->segment.to <= streak_ts) {
			store(builder, track, draft);
			return;
		}
	} else if (track->drafts.count >= HELD_BACK_MAX) {
		release(builder, track, streak_ts);
	}
	eeg_list_add(&track->drafts, *draft);
	if (track->drafts.count > HELD_BACK_MAX)
		coalesce(track);
}

/* Takes back what lies after `ts`, as far as it is not stored. */
static void rewind_to(struct eeg_track_state *track, int64_t ts)
{
	while (track->drafts.count && track->until > ts) {
		struct eeg_segment *last =
			&eeg_list_last(&track->drafts)->segment;

		track->until = last->to = EEG_MAX(ts, last->from);
		track->drafts.count -=
			last->from >= ts &&
			!(last->edge_count &&
			  eeg_list_last(&track->drafts)->edges->kind ==
				  EEG_EDGE_START);
		if (last->from < ts)
			break;
	}
}

/* The start of the first gap in the recording that reaches into this time; or
 * `to`. */
static int64_t gap_start(const struct eeg_builder *builder,
			 const struct eeg_track_state *track, int64_t to)
{
	eeg_for_each(gap, &builder->gaps[eeg_owner(builder, track->row)])
		if (gap->to >= track->until && gap->from < to)
			to = EEG_MAX(gap->from, track->until);
	return to;
}

static void add_plain(struct eeg_builder *builder,
		      struct eeg_track_state *track, struct eeg_segment segment)
{
	struct draft draft;

	if (track->ready.segment.edge_count &&
	    segment.to >= track->ready.segment.to) {
		segment.edge_count = track->ready.segment.edge_count;
		memcpy(draft.edges, track->ready.edges, sizeof(draft.edges));
		track->ready.segment.edge_count = 0;
	}
	segment.basis = segment.site ? segment.basis : EEG_BASIS_NONE;
	segment.amount =
		track->has_samples ? track->until - track->running_since : 0;
	draft.segment = segment;
	if (segment.to > track->until || segment.edge_count || segment.flags)
		add(builder, track, &draft);
}

/* Ends a segment where the thread took what was ready. */
static void add_ready(struct eeg_builder *builder,
		      struct eeg_track_state *track)
{
	add_plain(builder, track,
		  (struct eeg_segment){ .to = track->ready.segment.to,
					.site = track->ready.segment.site,
					.basis = EEG_BASIS_BEFORE });
}

/*
 * A call that begins in a gap is not recorded, and may go on after it. So a
 * thread's time is unknown from the gap's start until its next event.
 */
static void add_running(struct eeg_builder *builder,
			struct eeg_track_state *track,
			struct eeg_segment segment)
{
	const struct eeg_segment *ready = &track->ready.segment;
	int64_t known_until = segment.basis == EEG_BASIS_INSIDE &&
					      segment.site != track->routine ?
				      segment.to :
				      gap_start(builder, track, segment.to);

	if (ready->edge_count && segment.to - ready->to >= GRAIN_NS &&
	    ready->to <= known_until)
		add_ready(builder, track);
	if (known_until < segment.to) {
		add_plain(builder, track,
			  (struct eeg_segment){
				  .to = known_until,
				  .site = (uint32_t)track->last_site,
				  .basis = EEG_BASIS_AFTER });
		segment = (struct eeg_segment){ .to = segment.to,
						.state = EEG_STATE_UNKNOWN,
						.flags = segment.flags |
							 EEG_SEGMENT_GAP };
	}
	add_plain(builder, track, segment);
}

/* An op says more about the time inside it than the next call of its library
 * does. */
static void run_up_to(struct eeg_builder *builder,
		      struct eeg_track_state *track, int64_t ts,
		      eeg_ref next_site)
{
	eeg_ref around =
		track->spans.count ? eeg_list_last(&track->spans)->site : 0;
	bool is_in_op = eeg_site_is(builder->trace, around,
				    EEG_IS_COMPUTES | EEG_IS_GRAPH_RUN);

	add_running(builder, track,
		    (struct eeg_segment){
			    .to = ts,
			    .site = (uint32_t)(is_in_op ? around : next_site),
			    .basis = is_in_op ? EEG_BASIS_INSIDE :
						EEG_BASIS_BEFORE });
}

static void run_on(struct eeg_builder *builder, struct eeg_track_state *track,
		   int64_t ts, uint16_t flags)
{
	add_running(
		builder, track,
		(struct eeg_segment){
			.to = ts,
			.site = (uint32_t)(track->last_site ? track->last_site :
							      track->routine),
			.basis = track->last_site ? EEG_BASIS_AFTER :
						    EEG_BASIS_INSIDE,
			.flags = flags });
}

static void close_spans(struct eeg_builder *builder,
			struct eeg_track_state *track, int64_t ts)
{
	for (; track->spans.count && eeg_list_last(&track->spans)->end <= ts &&
	       !eeg_list_last(&track->spans)->is_open;
	     track->spans.count--) {
		const struct open_span *span = eeg_list_last(&track->spans);

		if (span->end - track->until >= GRAIN_NS)
			add_running(builder, track,
				    (struct eeg_segment){
					    .to = span->end,
					    .site = (uint32_t)span->site });
		track->quiet_since = EEG_MAX(track->quiet_since, span->end);
	}
}

void eeg_track_begin(struct eeg_builder *builder, eeg_ref row, int64_t ts,
		     struct eeg_edge start, eeg_ref routine)
{
	struct eeg_track_state *track;

	if (builder->threads[row].track)
		return;
	track = builder->threads[row].track = eeg_alloc(1, sizeof(*track));
	start.ts = start.track ? EEG_MIN(start.ts, ts) : ts;
	*track = (struct eeg_track_state){
		row,
		start.ts,
		ts,
		ts,
		ts,
		INT64_MIN,
		.routine = routine,
		.started_ts = start.ts,
		.has_samples = eeg_process_of(builder->trace, row)->remarks &
			       (EEG_REMARK_SWITCHES | EEG_REMARK_SAMPLES)
	};
	if (start.track)
		add(builder, track,
		    &(struct draft){ { .to = ts,
				       .edge_count = 1,
				       .site = (uint32_t)routine,
				       .state = routine ? EEG_STATE_CPU :
							  EEG_STATE_RUNNING,
				       .basis = routine ? EEG_BASIS_BEFORE :
							  EEG_BASIS_NONE },
				     { start } });
}

static struct eeg_edge edge_from(const struct eeg_moment *moment,
				 enum eeg_edge_kind kind, uint8_t evidence)
{
	return (struct eeg_edge){ moment->ts, moment->thread, moment->site,
				  kind, evidence };
}

void eeg_track_ready(struct eeg_builder *builder, const struct eeg_moment *from,
		     struct eeg_moment to)
{
	struct eeg_track_state *track = builder->threads[to.thread].track;
	struct eeg_segment *ready;
	uint32_t slot = 0;

	if (!track || track->is_done || !from->thread ||
	    from->thread == to.thread || from->ts > to.ts)
		return;
	ready = &track->ready.segment;
	while (slot < ready->edge_count &&
	       track->ready.edges[slot].track != from->thread)
		slot++;
	if (slot == READY_MAX) {
		if (ready->to == to.ts)
			run_on(builder, track, to.ts, 0);
		else
			add_ready(builder, track);
		slot = ready->edge_count = 0;
	}
	ready->edge_count += slot == ready->edge_count;
	track->ready.edges[slot] =
		edge_from(from, EEG_EDGE_READY, EEG_BY_OBSERVED);
	ready->to = to.ts;
	ready->site = to.site;
}

/*
 * No call shows a flag in memory. But a loop of sleeps that stops in the very
 * tick in which a thread ends, and then needs that end, was polling for it:
 *
 *   main     |-sleep-|-sleep-|-sleep-|join
 *   worker   |======================|
 */
void eeg_track_ended(struct eeg_builder *builder, const struct eeg_moment *end,
		     struct eeg_moment to)
{
	const struct eeg_thread_state *thread = &builder->threads[to.thread],
				      *ended = &builder->threads[end->thread];
	struct eeg_track_state *track = thread->track;

	if (track && track->tick_until && !track->is_done && end->thread &&
	    end->thread != to.thread && thread->polls_since &&
	    end->ts >= thread->polls_since && end->ts <= track->tick_until &&
	    builder->threads[end->thread].track->started_ts <=
		    thread->first_tick_ts) {
		eeg_for_each(draft, &track->drafts) {
			if (draft->segment.to != track->tick_until ||
			    !(draft->segment.flags & EEG_SEGMENT_WAITS) ||
			    draft->segment.edge_count)
				continue;
			*draft->edges =
				edge_from(end, EEG_EDGE_WAKE, EEG_BY_LAST_TICK);
			draft->segment.edge_count = 1;
			draft->segment.amount = EEG_MAX(
				draft->segment.from - thread->first_tick_ts, 0);
			eeg_add_wakeup(builder, end, thread->tick_end,
				       EEG_BY_LAST_TICK);
			return;
		}
	}
	/* One that polls, and stopped just as the joining began, was told to.
	 */
	if (!ended->polls_since || !track ||
	    (track->joins_since && to.ts - track->running_since < CROWD_NS ?
		     track->joins_since :
		     to.ts) -
			    end->ts >
		    ended->tick_end.ts - ended->polls_since)
		eeg_track_ready(builder, end, to);
}

/* Of a wait that leads to no other thread. */
static enum eeg_state own_state(const struct eeg_builder *builder,
				const struct eeg_wait *wait)
{
	const struct eeg_channel *channel =
		&builder->trace->channels.rows[wait->channel];
	int64_t waited_ns = wait->end - wait->since;

	if (eeg_kind_calls_device(wait->kind))
		return wait->is_doubtful ? EEG_STATE_RUNNING : EEG_STATE_DEVICE;
	if (eeg_site_is(builder->trace, wait->site, EEG_IS_SIGNAL_WAIT) &&
	    builder->awaited.count)
		return EEG_STATE_UNKNOWN;
	if (eeg_site_is(builder->trace, wait->site, EEG_IS_SIGNAL_WAIT) &&
	    !(wait->flags & EEG_SEGMENT_TIMED_OUT))
		return EEG_STATE_UNTRACED;
	if (wait->kind == EEG_KIND_SLEEP &&
	    (wait->flags & EEG_SEGMENT_LIKE_LOCK))
		return builder->awaited.count ? EEG_STATE_UNKNOWN :
						EEG_STATE_LOCK;
	if (wait->kind == EEG_KIND_SLEEP ||
	    (wait->flags & EEG_SEGMENT_TIMED_OUT) ||
	    (channel->type == EEG_CHANNEL_OTHER &&
	     strstr(eeg_string(builder->trace, channel->path), "[timerfd]")))
		return EEG_STATE_SLEEP;
	if (wait->kind == EEG_KIND_LOOKUP)
		return EEG_STATE_NETWORK;
	if (wait->kind == EEG_KIND_SYNC ||
	    (wait->kind == EEG_KIND_OPEN && !wait->channel &&
	     !eeg_is_open(wait)) ||
	    (channel->type == EEG_CHANNEL_FILE && wait->kind != EEG_KIND_POLL))
		return wait->object ? EEG_STATE_RUNNING : EEG_STATE_DISK;
	if (waited_ns < EEG_UNBLOCKED_NS && !eeg_is_open(wait))
		return EEG_STATE_RUNNING;
	if (wait->reason == EEG_REASON_FULL_WINDOW)
		return EEG_STATE_UNTRACED;
	if (wait->reason && wait->reason != EEG_REASON_NAGLE &&
	    wait->reason != EEG_REASON_FULL_PIPE)
		return EEG_STATE_NETWORK;
	if (wait->kind == EEG_KIND_CONNECT)
		return eeg_channel_is_networked(channel->type) ||
				       !wait->channel ?
			       EEG_STATE_NETWORK :
			       EEG_STATE_RUNNING;
	if (wait->was_ready)
		return eeg_channel_is_networked(channel->type) &&
				       waited_ns >= EEG_IN_FLIGHT_NS ?
			       EEG_STATE_NETWORK :
			       EEG_STATE_RUNNING;
	return !builder->awaited.count &&
			       (wait->channel || wait->kind == EEG_KIND_CHILD ||
				wait->kind == EEG_KIND_IPC ||
				wait->kind == EEG_KIND_RING) ?
		       EEG_STATE_UNTRACED :
		       EEG_STATE_UNKNOWN;
}

/* On one machine, bytes arrive as they are sent, and their reader then waits
 * for a CPU. */
static bool crosses_network(const struct eeg_builder *builder,
			    const struct eeg_wait *wait)
{
	const struct eeg_channel *channel =
		&builder->trace->channels.rows[wait->channel];
	bool is_local =
		eeg_process_of(builder->trace, wait->thread)->host ==
			eeg_process_of(builder->trace, wait->waker.thread)
				->host &&
		(!channel->peer || channel->peer == channel->local);

	return eeg_site_is(builder->trace, wait->site, EEG_IS_MPI) ||
	       (eeg_channel_is_networked(channel->type) &&
		(!is_local ||
		 (wait->reason && wait->reason != EEG_REASON_FULL_WINDOW)));
}

static void set_waker(const struct eeg_builder *builder,
		      const struct eeg_wait *wait, struct draft *draft)
{
	int64_t polls_since = builder->threads[wait->waker.thread].polls_since;
	bool joins = eeg_site_call(builder->trace, wait->waker.site)->kind ==
			     EEG_KIND_LIFE ||
		     wait->kind == EEG_KIND_JOIN;
	struct eeg_segment *segment = &draft->segment;

	segment->edge_count = 1;
	*draft->edges =
		edge_from(&wait->waker,
			  polls_since && polls_since <= wait->since &&
					  wait->kind == EEG_KIND_JOIN ?
				  EEG_EDGE_NOTICE :
			  joins && (wait->kind == EEG_KIND_JOIN ||
				    wait->kind == EEG_KIND_CHILD) ?
				  EEG_EDGE_JOIN :
			  !joins && polls_since && polls_since <= wait->since ?
				  EEG_EDGE_NOTICE :
				  EEG_EDGE_WAKE,
			  wait->evidence);
	segment->state = crosses_network(builder, wait) ? EEG_STATE_NETWORK :
							  EEG_STATE_CPU;
	/* So long a delay may be the network stack's as well as the
	 * scheduler's. */
	if (segment->state == EEG_STATE_CPU &&
	    wait->end - wait->waker.ts > LOCAL_DELAY_MAX_NS &&
	    eeg_channel_is_networked(
		    builder->trace->channels.rows[wait->channel].type))
		segment->state = EEG_STATE_UNKNOWN;
	if (wait->sleep && !wait->outlived) {
		segment->state = EEG_STATE_SLEEP;
		segment->site = (uint32_t)wait->sleep;
	} else if (wait->kind == EEG_KIND_CHILD || wait->outlived ||
		   eeg_kind_calls_device(wait->kind)) {
		/* A process goes on after its last record, and a device after
		 * its work's start. */
		draft->edges->ts = wait->end;
		segment->state = eeg_kind_calls_device(wait->kind) ?
					 EEG_STATE_DEVICE :
					 EEG_STATE_UNKNOWN;
	}
	draft->edges->ts = EEG_MIN(draft->edges->ts, wait->end);
}

static void add_span(struct eeg_track_state *track, struct open_span span)
{
	if (track->spans.count < SPANS_MAX)
		eeg_list_add(&track->spans, span);
}

static void add_call(struct eeg_builder *builder, struct eeg_track_state *track,
		     int64_t ts, struct open_span call)
{
	if (call.end - track->quiet_since >= GRAIN_NS ||
	    call.end - track->until >= CROWD_NS)
		run_up_to(builder, track, ts, call.site);
	track->quiet_since = EEG_MAX(track->quiet_since, ts);
	if (call.end - ts >= GRAIN_NS || call.is_open)
		add_span(track, call);
	else
		track->quiet_since = EEG_MAX(track->quiet_since, call.end);
	track->last_site = call.site;
}

void eeg_track_wait(struct eeg_builder *builder, const struct eeg_wait *wait,
		    eeg_ref resource)
{
	struct eeg_track_state *track = builder->threads[wait->thread].track;
	struct draft draft;

	draft.segment =
		(struct eeg_segment){ .to = wait->end,
				      .site = (uint32_t)wait->site,
				      .resource = (uint32_t)resource,
				      .channel = (uint32_t)wait->channel,
				      .reason = wait->reason,
				      .flags =
					      wait->flags | EEG_SEGMENT_WAITS };
	if (wait->waker.thread)
		set_waker(builder, wait, &draft);
	else
		draft.segment.state = own_state(builder, wait);
	if (wait->relocks)
		draft.segment.to = wait->waker.ts;
	if (resource && !(wait->sleep && wait->waker.thread))
		draft.segment.state = EEG_STATE_LOCK;
	if (track->is_done)
		return;
	if (draft.segment.state == EEG_STATE_RUNNING && !wait->may_be_amended) {
		add_call(builder, track, wait->ts,
			 (struct open_span){ wait->end, wait->site, false });
		(wait->kind == EEG_KIND_JOIN || wait->kind == EEG_KIND_CHILD ?
			 eeg_track_ended :
			 eeg_track_ready)(
			builder, &wait->ready,
			(struct eeg_moment){ wait->id, wait->end,
					     (uint32_t)wait->thread,
					     (uint32_t)wait->site });
		return;
	}
	track->tick_until = 0;
	if (wait->kind != EEG_KIND_JOIN)
		track->joins_since = 0;
	else if (!track->joins_since ||
		 wait->ts - track->running_since >= CROWD_NS)
		track->joins_since = wait->ts;
	if (wait->since < wait->ts)
		rewind_to(track, wait->since);
	run_up_to(builder, track, wait->since, wait->site);
	if (builder->threads[wait->thread].polls_since == wait->ts &&
	    !wait->waker.thread)
		track->tick_until = wait->end;
	track->quiet_since = track->running_since = wait->end;
	track->last_site = wait->site;
	if (wait->may_be_amended)
		track->amendable_until =
			wait->end + 2 * (int64_t)EEG_SKEW_MAX_NS;
	eeg_for_each(edge, &builder->awaited) {
		if (eeg_edge_awaits(edge))
			edge->ts = wait->end;
		else if (draft.segment.edge_count < READY_MAX)
			draft.edges[draft.segment.edge_count++] = *edge;
	}
	if (!eeg_is_open(wait) && !wait->is_cut_short) {
		if (builder->awaited.count && !wait->waker.thread &&
		    draft.segment.state == EEG_STATE_UNKNOWN)
			draft.edges[draft.segment.edge_count++] =
				*builder->awaited.items;
		else if (!wait->waker.thread && wait->ready.thread &&
			 wait->ready.thread != wait->thread)
			draft.edges[draft.segment.edge_count++] = edge_from(
				&wait->ready, EEG_EDGE_READY, EEG_BY_OBSERVED);
		add(builder, track, &draft);
		return;
	}
	release(builder, track, INT64_MAX);
	draft.segment.from = track->until;
	draft.segment.to = EEG_MAX(wait->end, track->until);
	draft.segment.edges = builder->awaited.items;
	draft.segment.edge_count = (uint32_t)builder->awaited.count;
	eeg_store_segment(builder->store, EEG_LAYER_CALLS, track->row,
			  &draft.segment);
	track->until = draft.segment.to;
	track->is_done = !wait->is_cut_short;
}

void eeg_track_cut(struct eeg_builder *builder, const struct eeg_event *event)
{
	struct eeg_thread_state *thread = &builder->threads[event->thread];

	memset(thread->streaks, 0, sizeof(thread->streaks));

	if (thread->track && !thread->track->is_done && !thread->in_flight &&
	    event->ts >= thread->waits_until)
		run_up_to(builder, thread->track, event->ts, event->site);
}

void eeg_track_amend(struct eeg_builder *builder, const struct eeg_wait *wait)
{
	eeg_for_each(draft, &builder->threads[wait->thread].track->drafts)
		if (draft->segment.to == wait->end &&
		    (draft->segment.flags & EEG_SEGMENT_WAITS))
			set_waker(builder, wait, draft);
}

static const struct eeg_link *link_to(const struct eeg_builder *builder,
				      const struct eeg_event *event)
{
	eeg_for_each(link, &builder->links)
		if (link->to == event->id)
			return link;
	return NULL;
}

static void add_device_work(struct eeg_builder *builder,
			    const struct eeg_event *event)
{
	const struct eeg_link *launch = link_to(builder, event);
	struct eeg_edge edges[2] = { [1] = builder->device.after };

	if (launch)
		*edges = edge_from(&launch->from, EEG_EDGE_START,
				   launch->evidence);
	eeg_store_segment(
		builder->store, EEG_LAYER_CALLS, event->thread,
		&(struct eeg_segment){
			event->ts, event->ts + event->dur, .edges = edges,
			.edge_count = launch ? 1 + !!edges[1].track : 0,
			.site = (uint32_t)event->site,
			.state = EEG_STATE_DEVICE });
}

/* A pool's thread may spin, rather than block, until it is given a task. */
static void add_task(struct eeg_builder *builder, struct eeg_track_state *track,
		     const struct eeg_event *event)
{
	const struct eeg_link *source = link_to(builder, event);
	int64_t idle_since = EEG_MAX(track->until, track->busy_until);

	track->busy_until = EEG_MAX(track->busy_until, event->ts + event->dur);
	if (!source || source->from.thread == event->thread)
		return;
	if (source->from.ts < idle_since) {
		eeg_track_ready(builder, &source->from, eeg_moment_of(event));
		return;
	}
	run_on(builder, track, idle_since, 0);
	add(builder, track,
	    &(struct draft){ { .to = event->ts,
			       .edge_count = 1,
			       .site = (uint32_t)event->site,
			       .state = EEG_STATE_CPU },
			     { edge_from(&source->from, EEG_EDGE_WAKE,
					 source->evidence) } });
	track->quiet_since = track->running_since = event->ts;
}

void eeg_track_event(struct eeg_builder *builder, const struct eeg_event *event,
		     bool is_wait)
{
	struct eeg_thread_state *thread = &builder->threads[event->thread];
	struct eeg_track_state *track = thread->track;
	uint64_t call = eeg_call_at(builder, event->site);

	if (event->kind == EEG_KIND_DEVICE_WORK) {
		add_device_work(builder, event);
		return;
	}
	/* What a signal handler does is part of the wait that it interrupts. */
	if (track->is_done || call == EEG_CALL_thread_start ||
	    call == EEG_CALL_process_end ||
	    (!is_wait &&
	     (event->ts < thread->waits_until || thread->in_flight) &&
	     call != EEG_CALL_thread_end))
		return;
	if (track->spans.count)
		close_spans(builder, track, event->ts);
	if (call == EEG_CALL_thread_end) {
		run_on(builder, track, event->ts, EEG_SEGMENT_LAST);
		track->is_done = true;
		return;
	}
	/* What it passes on must not seem to come before what it took. */
	if (track->ready.segment.edge_count &&
	    (event->kind == EEG_KIND_SEND || event->kind == EEG_KIND_WAKE))
		add_ready(builder, track);
	if (call == EEG_CALL_task)
		add_task(builder, track, event);
	track->busy_until = EEG_MAX(track->busy_until, event->ts);
	if (!is_wait)
		add_call(builder, track, event->ts,
			 (struct open_span){
				 event->ts + (event->kind == EEG_KIND_ASYNC ?
						      0 :
						      event->dur),
				 event->site,
				 event->unfinished &&
					 event->kind != EEG_KIND_ASYNC &&
					 event->ts + event->dur >=
						 builder->kinship
							 .of[eeg_owner(
								 builder,
								 event->thread)]
							 .end_ts });
}

void eeg_track_end(struct eeg_builder *builder, eeg_ref row)
{
	const struct eeg_thread_state *thread = &builder->threads[row];
	struct eeg_track_state *track = thread->track;
	int64_t end =
		thread->has_ended ?
			thread->last.ts :
			builder->kinship.of[eeg_owner(builder, row)].end_ts;
	const struct open_span *span;

	if (!track)
		return;
	if (!track->is_done) {
		close_spans(builder, track, INT64_MAX);
		span = track->spans.count && !thread->has_ended ?
			       eeg_list_last(&track->spans) :
			       NULL;
		/* A cut trace says nothing of what follows a thread's last
		 * event. */
		if (eeg_overview(builder->trace)->is_cut_in_time)
			add_plain(builder, track,
				  (struct eeg_segment){
					  .to = end,
					  .state = EEG_STATE_UNKNOWN,
					  .flags = EEG_SEGMENT_GAP });
		else if (span)
			add_running(builder, track,
				    (struct eeg_segment){
					    .to = end,
					    .site = (uint32_t)span->site,
					    .flags = EEG_SEGMENT_OPEN });
		else if (end > track->until || thread->has_ended ||
			 track->ready.segment.edge_count)
			run_on(builder, track, end,
			       thread->has_ended ? EEG_SEGMENT_LAST : 0);
		else
			add(builder, track,
			    &(struct draft){
				    .segment = {
					    .to = end,
					    .site = (uint32_t)track->last_site,
					    .basis = EEG_BASIS_AFTER } });
	}
	release(builder, track, INT64_MAX);
	eeg_list_free(&track->drafts);
	eeg_list_free(&track->spans);
	free(track);
}
