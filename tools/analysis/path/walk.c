/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The walk back along the path. At a wait it takes the edge, and goes on in the
 * thread that ended the wait. Mostly it stays there, since all that the waker
 * did before delayed the waiter too. It comes back to the waiter where that is
 * not so:
 *
 *   - at the start of a lock holder's hold;
 *   - at the start of the wait, if the waker was polling or is only supposed;
 *   - where the waker was idle before it was asked, or went unrecorded.
 *
 *   client   ====a====|--------- wait ---------|==d==      the path is a b c d
 *   server   -- idle ---|===b===|-sleep c-|===|
 */
#include "tools/analysis/path/walker.h"

/* The call before a shorter one is not worth looking up. */
#define SILENCE_NS 100000

static struct eeg_thread_cursor *cursor_of(struct eeg_walker *walker,
					   eeg_ref thread)
{
	struct eeg_thread_cursor **cursor = &walker->cursors[thread];

	if (!*cursor) {
		*cursor = eeg_alloc(1, sizeof(**cursor));
		**cursor = (struct eeg_thread_cursor){
			eeg_track_of(walker->graph, EEG_LAYER_CALLS, thread),
			eeg_track_of(walker->graph, EEG_LAYER_SWITCHES, thread),
			eeg_track_of(walker->graph, EEG_LAYER_SAMPLES, thread),
			eeg_track_of(walker->graph, EEG_LAYER_TURNS, thread),
			.left_at = INT64_MIN
		};
	}
	/* Requests overlap, so a walk may well pass a moment again. */
	if ((*cursor)->window != walker->window)
		(*cursor)->left_at = INT64_MIN;
	(*cursor)->window = walker->window;
	return *cursor;
}

static struct eeg_piece piece_of(struct eeg_walker *walker,
				 enum eeg_state state, eeg_ref site,
				 enum eeg_basis basis)
{
	return (struct eeg_piece){ .thread = walker->thread,
				   .state = state,
				   .basis = site ? basis : EEG_BASIS_NONE,
				   .site = site,
				   .hop = &walker->top->hop,
				   .gate = eeg_gate_of(walker),
				   .doubt = walker->top->is_guess ?
						    EEG_DOUBT_GUESS :
						    EEG_DOUBT_NONE };
}

static void book(struct eeg_walker *walker, struct eeg_piece piece,
		 int64_t from)
{
	eeg_book_own_time(&walker->ledger, cursor_of(walker, piece.thread),
			  piece, from, EEG_MAX(from, walker->top->floor),
			  &walker->ts, NULL);
}

static struct eeg_hop hop_through(const struct eeg_walker *walker,
				  const struct eeg_segment *wait, eeg_ref waker)
{
	return (struct eeg_hop){ (uint32_t)walker->thread,
				 wait->site,
				 wait->resource,
				 wait->channel,
				 wait->flags & EEG_SEGMENT_INHERITED,
				 wait->reason,
				 .is_lock =
					 wait->resource ||
					 (wait->flags & EEG_SEGMENT_LIKE_LOCK),
				 .waker = (uint32_t)waker };
}

static void describe_wait(struct eeg_walker *walker, struct eeg_piece *piece,
			  const struct eeg_segment *wait)
{
	piece->channel = wait->channel;
	if (walker->top == walker->detours &&
	    (piece->state == EEG_STATE_LOCK ||
	     piece->state == EEG_STATE_UNKNOWN) &&
	    eeg_is_gate(walker, wait->site)) {
		walker->own_wait = hop_through(walker, wait, 0);
		piece->gate = &walker->own_wait;
	}
}

static void book_wait(struct eeg_walker *walker, const struct eeg_segment *wait,
		      enum eeg_state state, int64_t from)
{
	struct eeg_piece piece =
		piece_of(walker, state, wait->site, EEG_BASIS_INSIDE);

	describe_wait(walker, &piece, wait);
	book(walker, piece, from);
}

static void skip_idle(struct eeg_walker *walker, int64_t from)
{
	from = EEG_MIN(walker->ts, EEG_MAX(from, walker->top->floor));
	walker->ledger.path->idle_ns += walker->ts - from;
	walker->ts = from;
}

static bool may_leave(struct eeg_walker *walker)
{
	return cursor_of(walker, walker->thread)->left_at != walker->ts &&
	       walker->top < walker->detours + EEG_DETOURS_MAX;
}

static void move_to(struct eeg_walker *walker, eeg_ref thread)
{
	cursor_of(walker, walker->thread)->left_at = walker->ts;
	walker->thread = thread;
	walker->landed_ts = walker->ts;
}

static void come_back(struct eeg_walker *walker, struct eeg_detour *detour)
{
	walker->thread = detour->hop.waiter;
	walker->top = detour - 1;
	walker->landed_ts = walker->ts;
}

/* A thread that a pool's other thread has woken works on the same op. */
static eeg_ref op_around(struct eeg_walker *walker,
			 const struct eeg_segment *wait, eeg_ref waker)
{
	eeg_ref process = eeg_walked_process(walker, walker->thread);
	struct eeg_track calls = cursor_of(walker, walker->thread)->calls;
	const struct eeg_segment *before;

	if (process != eeg_walked_process(walker, waker) ||
	    !(walker->trace->lives.rows[process].traits & EEG_TRAIT_RUNS_OPS))
		return 0;
	before = eeg_track_before(&calls, wait->from);
	return before && before->basis == EEG_BASIS_INSIDE &&
			       eeg_site_is(walker->trace, before->site,
					   EEG_IS_COMPUTES) ?
		       before->site :
		       walker->top->op;
}

static void take_detour(struct eeg_walker *walker, eeg_ref to,
			const struct eeg_segment *wait,
			struct eeg_detour detour)
{
	uint8_t evidence = detour.hop.evidence;

	/* A reply leads back to the thread that asked. */
	for (struct eeg_detour *outer = walker->top;
	     detour.back_at == INT64_MIN && outer > walker->detours &&
	     outer->back_at == INT64_MIN;
	     outer--) {
		if (outer->hop.waiter == to) {
			walker->top = outer - 1;
			move_to(walker, to);
			return;
		}
	}
	detour.hop = hop_through(walker, wait, to);
	detour.hop.evidence = evidence;
	detour.since = wait->from;
	detour.op = op_around(walker, wait, to);
	detour.floor = EEG_MAX(detour.back_at, walker->top->floor);
	detour.is_guess |= walker->top->is_guess;
	/* One that need not come back can be forgotten, to leave room for those
	 * that must. */
	if (detour.back_at == INT64_MIN &&
	    walker->top >= walker->detours + EEG_DETOURS_MAX / 4 &&
	    walker->top->back_at == INT64_MIN)
		walker->top--;
	*++walker->top = detour;
	move_to(walker, to);
}

static int64_t birth_of(struct eeg_walker *walker, eeg_ref thread,
			struct eeg_edge *start)
{
	struct eeg_segment first = eeg_first_segment(walker->graph, thread);
	bool is_started = eeg_main_edge(&first) &&
			  first.edges->kind == EEG_EDGE_START &&
			  !walker->trace->threads.rows[thread].device;

	*start = is_started ? *first.edges : (struct eeg_edge){ 0 };
	return first.from;
}

/* A thread that was idle before anyone asked it for anything kept no one
 * waiting. */
static bool leaves_idle_thread(struct eeg_walker *walker,
			       const struct eeg_segment *idle)
{
	struct eeg_edge start;

	if (idle->state != EEG_STATE_SLEEP &&
	    idle->state != EEG_STATE_UNTRACED &&
	    idle->state != EEG_STATE_UNKNOWN)
		return false;
	/* A sleep is idleness only if it is repeated, as a poller's is. */
	if (idle->state == EEG_STATE_SLEEP &&
	    !(idle->flags & EEG_SEGMENT_TIMED_OUT) &&
	    idle->site != walker->top->sleep) {
		walker->top->sleep = idle->site;
		return false;
	}
	for (struct eeg_detour *detour = walker->detours + 1;
	     detour <= walker->top; detour++) {
		if (detour->back_at == INT64_MIN &&
		    walker->ts <= detour->since &&
		    (detour->was_asked || idle->state == EEG_STATE_UNKNOWN) &&
		    birth_of(walker, detour->hop.waiter, &start) < walker->ts) {
			come_back(walker, detour);
			return true;
		}
	}
	return false;
}

static void walk_own(struct eeg_walker *walker,
		     const struct eeg_segment *segment)
{
	struct eeg_piece piece =
		piece_of(walker, segment->state, segment->site, segment->basis);
	int64_t from = EEG_MAX(segment->from, walker->top->floor);
	struct eeg_segment blocked = { 0 };

	if (leaves_idle_thread(walker, segment))
		return;
	/* What is not known counts only while someone was waiting for it. */
	if (segment->state == EEG_STATE_UNKNOWN &&
	    walker->top > walker->detours && walker->top->since < walker->ts)
		from = EEG_MAX(from, walker->top->since);
	if (segment->flags & EEG_SEGMENT_GAP)
		piece.doubt = EEG_DOUBT_GAP;
	piece.reason = segment->reason;
	describe_wait(walker, &piece, segment);
	if (walker->top->op && walker->top->since < walker->ts &&
	    piece.state == EEG_STATE_RUNNING &&
	    !eeg_site_is(walker->trace, piece.site, EEG_IS_OP) &&
	    !eeg_ledger_is_users(&walker->ledger, piece.site)) {
		piece.site = walker->top->op;
		piece.basis = EEG_BASIS_INSIDE;
	}
	if (piece.basis == EEG_BASIS_BEFORE &&
	    segment->to - segment->from >= SILENCE_NS) {
		struct eeg_track calls =
			cursor_of(walker, walker->thread)->calls;
		const struct eeg_segment *earlier =
			eeg_track_before(&calls, segment->from);

		piece.earlier_site =
			earlier && earlier->basis != EEG_BASIS_NONE ?
				earlier->site :
				0;
	}
	if (eeg_book_own_time(
		    &walker->ledger, cursor_of(walker, walker->thread), piece,
		    segment->flags & EEG_SEGMENT_WAITS ?
			    segment->from :
			    segment->from - segment->amount,
		    from, &walker->ts, may_leave(walker) ? &blocked : NULL) &&
	    blocked.edges)
		take_detour(walker, blocked.edges->track, &blocked,
			    (struct eeg_detour){ .back_at = blocked.from });
}

/* Negative if nothing bounds it. */
static int64_t clock_error_between(const struct eeg_trace *trace,
				   eeg_ref thread, eeg_ref other)
{
	const struct eeg_host
		*a = &trace->hosts.rows[eeg_process_of(trace, thread)->host],
		*b = &trace->hosts.rows[eeg_process_of(trace, other)->host];

	if (a == b)
		return 0;
	if (a->error_bound_ns < 0 || b->error_bound_ns < 0 ||
	    a->conflict_ns > 0 || b->conflict_ns > 0)
		return -1;
	return a->error_bound_ns + b->error_bound_ns;
}

static void book_latency(struct eeg_walker *walker,
			 const struct eeg_segment *wait,
			 const struct eeg_edge *edge)
{
	struct eeg_piece piece =
		piece_of(walker, wait->state, wait->site, wait->basis);
	int64_t error_ns =
		clock_error_between(walker->trace, walker->thread, edge->track);

	piece.reason =
		eeg_is_backed_up(wait->reason) ? EEG_REASON_NONE : wait->reason;
	/* It is the sender who can change that. */
	if (piece.reason == EEG_REASON_NAGLE) {
		piece.thread = edge->track;
		piece.site = edge->site;
		eeg_ledger_add(&walker->ledger, &piece,
			       EEG_MIN(walker->ts,
				       EEG_MAX(edge->ts, walker->top->floor)),
			       walker->ts);
		walker->ts = EEG_MIN(walker->ts,
				     EEG_MAX(edge->ts, walker->top->floor));
		return;
	}
	if (error_ns && edge->kind != EEG_EDGE_START) {
		piece.doubt = EEG_DOUBT_CLOCK;
		piece.doubt_ns = EEG_MAX(error_ns, 0);
		piece.state = error_ns < 0 ? EEG_STATE_UNKNOWN : piece.state;
	}
	book(walker, piece, edge->ts);
}

/* The thread, or whichever was yet to start it; 0 if nothing traced was. */
static eeg_ref stand_in(struct eeg_walker *walker, eeg_ref thread)
{
	struct eeg_edge start;

	if (walker->trace->threads.rows[thread].device ||
	    eeg_track_before(&cursor_of(walker, thread)->calls, walker->ts))
		return thread;
	for (int i = 0; thread && i < EEG_DETOURS_MAX &&
			birth_of(walker, thread, &start) >= walker->ts;
	     i++)
		thread = start.track;
	return thread;
}

/* The asker may wait for one piece of work in several calls: read, then pclose.
 */
static void follow_asker(struct eeg_walker *walker)
{
	const struct eeg_segment *segment = eeg_track_before(
		&cursor_of(walker, walker->asker)->calls, walker->ts);

	walker->ledger.asked_ts = segment ? segment->from : INT64_MIN;
	walker->ledger.asker =
		segment && (segment->flags & EEG_SEGMENT_WAITS) &&
				eeg_ledger_is_users(&walker->ledger,
						    segment->site) ?
			segment->site :
			0;
}

static void ask_from(struct eeg_walker *walker, const struct eeg_segment *wait)
{
	if (eeg_ledger_is_users(&walker->ledger, wait->site)) {
		walker->asker = walker->thread;
		walker->ledger.asker = wait->site;
		walker->ledger.asking_process =
			eeg_walked_process(walker, walker->thread);
		walker->ledger.asked_ts = wait->from;
	}
}

static void walk_wait(struct eeg_walker *walker, const struct eeg_segment *wait,
		      struct eeg_edge edge)
{
	struct eeg_detour detour = { .hop.evidence = edge.evidence,
				     .back_at = INT64_MIN };
	eeg_ref other = edge.track;

	if (!eeg_edge_awaits(&edge) && edge.ts < walker->ts) {
		book_latency(walker, wait, &edge);
		if (walker->ts > edge.ts)
			return;
	}
	if (eeg_site_is(walker->trace, edge.site, EEG_IS_EXIT))
		other = eeg_last_thread_of(walker->graph,
					   eeg_walked_process(walker, other));
	other = stand_in(walker, other);
	ask_from(walker, wait);
	if (eeg_site_call(walker->trace, wait->site)->kind == EEG_KIND_WAIT)
		eeg_ledger_wake(&walker->ledger, walker->thread, wait->site,
				edge.site);
	if (!other && walker->ts > wait->from) {
		skip_idle(walker, wait->from);
	} else if (other == walker->thread && edge.track != other &&
		   walker->ts > wait->from) {
		/* Its own child was starting, and has no record of that. */
		struct eeg_piece piece =
			piece_of(walker, EEG_STATE_RUNNING, 0, EEG_BASIS_NONE);

		piece.thread = edge.track;
		book(walker, piece, wait->from);
	} else if (!other || other == walker->thread || !may_leave(walker)) {
		book_wait(walker, wait,
			  wait->state == EEG_STATE_DEVICE || wait->resource ?
				  wait->state :
				  EEG_STATE_UNKNOWN,
			  wait->from);
	} else if (edge.kind == EEG_EDGE_JOIN) {
		move_to(walker, other);
	} else {
		detour.back_at =
			edge.kind == EEG_EDGE_WAKE &&
					!(walker->top == walker->detours &&
					  eeg_is_gate(walker, wait->site)) &&
					!(walker->ledger.part &&
					  (wait->flags &
					   EEG_SEGMENT_LIKE_LOCK)) ?
				INT64_MIN :
				wait->from;
		detour.is_guess = eeg_is_guess(edge.evidence);
		detour.was_asked =
			eeg_channel_is_networked(
				walker->trace->channels.rows[wait->channel]
					.type) ||
			eeg_channel_is_connection(
				walker->trace->channels.rows[wait->channel]
					.type);
		detour.was_asked &=
			walker->trace->channels.rows[wait->channel].origin !=
				EEG_ORIGIN_ACCEPTED &&
			walker->trace->channels.rows[wait->channel].origin !=
				EEG_ORIGIN_PAIRED;
		take_detour(walker, other, wait, detour);
	}
}

static void walk_lock(struct eeg_walker *walker, const struct eeg_segment *wait)
{
	struct eeg_track *holds = &walker->holds[wait->resource];
	const struct eeg_segment *hold;

	if (!holds->graph)
		*holds = eeg_track_of(walker->graph, EEG_LAYER_HOLDS,
				      wait->resource);
	hold = eeg_track_before(holds, walker->ts);
	if (!hold || !hold->edge_count || hold->to <= wait->from ||
	    (wait->flags & EEG_SEGMENT_INHERITED))
		book_wait(walker, wait, EEG_STATE_LOCK, wait->from);
	else if (hold->to < walker->ts &&
		 !(wait->flags & EEG_SEGMENT_OPEN && hold->to >= wait->to))
		book_wait(walker, wait, EEG_STATE_LOCK, hold->to);
	else if (hold->edges->track == walker->thread || !may_leave(walker))
		book_wait(walker, wait, EEG_STATE_LOCK,
			  EEG_MAX(wait->from, hold->from));
	else
		take_detour(
			walker, hold->edges->track, wait,
			(struct eeg_detour){
				.back_at = EEG_MIN(hold->edges->ts, hold->from),
				.holder =
					hold->flags & EEG_SEGMENT_LOWER_BOUND ?
						hold->edges->track :
						0 });
}

/*
 * At the start of a task's turn, the walk may stay with the task. First comes
 * the time in which the task was ready and the loop did other things, and then
 * its await:
 *
 *   task     |==a==|-- await b --|. . . . .|==d==|       the path is a b c d
 *   others                    |=====c======|
 */
static bool leaves_turn(struct eeg_walker *walker)
{
	struct eeg_track *turns = &cursor_of(walker, walker->thread)->turns;
	const struct eeg_segment *turn =
		turns->first_chunk < turns->end_chunk ?
			eeg_track_before(turns, walker->ts + 1) :
			NULL;
	struct eeg_detour detour;

	if (!turn || turn->from != walker->ts || !may_leave(walker))
		return false;
	detour = *walker->top;
	if (!eeg_find_await(walker, turn, &detour.await, &detour.cause))
		return false;
	detour.hop = (struct eeg_hop){ .waiter = (uint32_t)walker->thread,
				       .waker = (uint32_t)walker->thread };
	detour.since = detour.back_at = detour.await.to;
	detour.floor = EEG_MAX(detour.back_at, walker->top->floor);
	detour.holder = 0;
	detour.is_in_loop = true;
	cursor_of(walker, walker->thread)->left_at = walker->ts;
	walker->ledger.path->has_awaits = true;
	*++walker->top = detour;
	return true;
}

static void walk_await(struct eeg_walker *walker, struct eeg_segment await,
		       struct eeg_edge cause)
{
	struct eeg_piece piece =
		piece_of(walker, await.state, await.site, EEG_BASIS_INSIDE);
	int64_t from = EEG_MAX(await.from, walker->top->floor);

	walker->landed_ts = walker->ts;
	if (await.state == EEG_STATE_RUNNING || from >= walker->ts)
		return;
	if (cause.track && walker->top < walker->detours + EEG_DETOURS_MAX) {
		ask_from(walker, &await);
		take_detour(walker, cause.track, &await,
			    (struct eeg_detour){ .hop.evidence = cause.evidence,
						 .back_at = await.from });
		return;
	}
	piece.channel = await.channel;
	eeg_ledger_add(&walker->ledger, &piece, from, walker->ts);
	walker->landed_ts = walker->ts = from;
}

/* A folded acquire was somewhere in the running that led up to the known part
 * of a hold. */
static void end_detour(struct eeg_walker *walker)
{
	struct eeg_detour *top = walker->top;
	const struct eeg_segment *before =
		top->holder == walker->thread ?
			eeg_track_before(
				&cursor_of(walker, walker->thread)->calls,
				walker->ts) :
			NULL;

	top->holder = 0;
	if (!before || before->state != EEG_STATE_RUNNING ||
	    eeg_main_edge(before)) {
		come_back(walker, top);
		if (top->is_in_loop)
			walk_await(walker, top->await, top->cause);
		return;
	}
	top->back_at = before->from;
	top->floor = EEG_MAX(top->back_at, top[-1].floor);
	top->is_guess = true;
}

static void book_device(struct eeg_walker *walker, struct eeg_piece piece,
			enum eeg_basis basis, int64_t from)
{
	from = EEG_MIN(walker->ts, EEG_MAX(from, walker->top->floor));
	piece.basis = basis;
	eeg_ledger_add(&walker->ledger, &piece, from, walker->ts);
	walker->ts = from;
}

/* Work waits for its launch, for the work before it in its queue, and for what
 * that was told to wait for in another. A collective waits for every rank. */
static void walk_device(struct eeg_walker *walker,
			const struct eeg_segment *work, struct eeg_edge launch,
			struct eeg_edge other)
{
	struct eeg_piece piece = piece_of(walker, EEG_STATE_DEVICE, work->site,
					  EEG_BASIS_INSIDE);
	const struct eeg_label *label =
		eeg_label_before(&walker->ledger.labels, walker->trace,
				 walker->thread, walker->ts - 1);
	const struct eeg_segment *earlier;
	struct eeg_edge last = launch;

	piece.thread =
		launch.track ?
			launch.track :
			walker->kin[eeg_walked_process(walker, walker->thread)]
				.main_thread;
	piece.stack_site = launch.site;
	book_device(walker, piece, EEG_BASIS_AFTER, work->to);
	if (label && label->when.ts > work->from && label->when.ts < work->to) {
		/* It lands in the first nanosecond of the last rank's work. */
		book_device(walker, piece, EEG_BASIS_INSIDE,
			    label->when.ts + 1);
		walker->thread = label->last_to_come;
		return;
	}
	book_device(walker, piece, EEG_BASIS_INSIDE, work->from);
	if (walker->ts > work->from)
		return;
	earlier = eeg_track_before(&cursor_of(walker, walker->thread)->calls,
				   walker->ts);
	if (earlier && earlier->to > last.ts)
		last = (struct eeg_edge){ earlier->to,
					  .track = (uint32_t)walker->thread };
	if (other.track && other.ts > last.ts)
		last = other;
	if (launch.track)
		book_device(walker, piece, EEG_BASIS_BEFORE, last.ts);
	walker->thread = launch.track ? last.track : piece.thread;
}

static void begin_job(struct eeg_walker *walker)
{
	eeg_list_add(&walker->ledger.path->jobs,
		     (struct eeg_episode){ walker->thread, walker->ts, 0 });
}

static void end_job(struct eeg_walker *walker)
{
	struct eeg_episode *job = eeg_list_last(&walker->ledger.path->jobs);

	*job = (struct eeg_episode){ job->thread, walker->ts,
				     job->ts + job->dur - walker->ts };
}

static void walk_past_birth(struct eeg_walker *walker)
{
	eeg_ref process = eeg_walked_process(walker, walker->thread), earlier;
	struct eeg_edge start;

	birth_of(walker, walker->thread, &start);
	if (start.track) {
		eeg_ledger_wake(&walker->ledger, walker->thread, 0, start.site);
		walker->thread = start.track;
	} else if (walker->thread != walker->kin[process].main_thread) {
		walker->thread = walker->kin[process].main_thread;
	} else if (walker->top > walker->detours) {
		come_back(walker, walker->top);
	} else {
		earlier = eeg_earlier_job(walker->graph, &walker->ends, process,
					  walker->ts);
		walker->thread =
			earlier ? eeg_last_thread_of(walker->graph, earlier) :
				  0;
		if (!earlier)
			return;
		end_job(walker);
		skip_idle(walker, walker->kin[earlier].end_ts);
		begin_job(walker);
	}
}

/* A transport's threads, with their timers, are a poor guide to whom a
 * collective waited for. */
static bool skips_collective(struct eeg_walker *walker,
			     const struct eeg_segment *segment)
{
	const struct eeg_label *label;
	int64_t from;

	if (segment->state == EEG_STATE_RUNNING ||
	    segment->state == EEG_STATE_CPU ||
	    segment->state == EEG_STATE_LOCK ||
	    walker->thread ==
		    walker->kin[eeg_walked_process(walker, walker->thread)]
			    .main_thread)
		return false;
	label = eeg_label_before(&walker->ledger.labels, walker->trace,
				 walker->thread, walker->ts);
	if (!label || walker->ts > label->when.ts + label->when.dur ||
	    eeg_ledger_is_users(&walker->ledger, segment->site))
		return false;
	from = EEG_MAX(label->when.ts, walker->ends.from);
	eeg_ledger_add(&walker->ledger,
		       &(struct eeg_piece){ .thread = walker->thread }, from,
		       walker->ts);
	walker->top = walker->detours;
	walker->asker = walker->ledger.asker = 0;
	walker->thread = label->last_to_come;
	walker->ts = from;
	return true;
}

/* No request waits for the next client. It awaits something that shows in no
 * call, or the walk has gone too far. */
static void leave_idle_server(struct eeg_walker *walker,
			      const struct eeg_segment *idle)
{
	struct eeg_piece piece = piece_of(walker, EEG_STATE_UNKNOWN, idle->site,
					  EEG_BASIS_INSIDE);
	int64_t from = EEG_MAX(idle->from, walker->top->floor);

	if (walker->top > walker->detours && walker->ts > walker->top->since &&
	    !walker->top->is_in_loop) {
		come_back(walker, walker->top);
		return;
	}
	if (walker->ledger.part->is_queue || walker->top->is_in_loop)
		piece.state = EEG_STATE_CPU;
	else if (walker->ledger.part->is_loop)
		piece.reason = EEG_REASON_SUSPENDED;
	eeg_ledger_add(&walker->ledger, &piece, from, walker->ts);
	walker->ts = from;
}

static void step(struct eeg_walker *walker)
{
	const struct eeg_segment *found = eeg_track_before(
		&cursor_of(walker, walker->thread)->calls, walker->ts);
	struct eeg_segment segment;
	struct eeg_edge edge;

	if (!found) {
		walk_past_birth(walker);
		return;
	}
	segment = *found;
	edge = eeg_main_edge(found) ? *found->edges : (struct eeg_edge){ 0 };
	eeg_for_each_edge(ready, found)
		walker->top->was_asked |=
			ready->kind == EEG_EDGE_READY &&
			ready->track == walker->top->hop.waiter;
	if (walker->trace->threads.rows[walker->thread].device)
		walk_device(walker, &segment, edge,
			    found->edge_count > 1 ? found->edges[1] :
						    (struct eeg_edge){ 0 });
	else if (segment.to < walker->ts &&
		 !(segment.flags & (EEG_SEGMENT_OPEN | EEG_SEGMENT_GAP)))
		walk_own(walker,
			 &(struct eeg_segment){ segment.to, walker->ts,
						.site = segment.site,
						.basis = EEG_BASIS_AFTER });
	else if (walker->ledger.labels.count &&
		 skips_collective(walker, &segment))
		return;
	else if (walker->ledger.part && eeg_awaits_clients(walker, &segment))
		leave_idle_server(walker, &segment);
	else if (segment.resource && segment.state == EEG_STATE_LOCK)
		walk_lock(walker, &segment);
	else if (edge.track && edge.kind == EEG_EDGE_START)
		book_latency(walker, &segment, &edge);
	else if (edge.track)
		walk_wait(walker, &segment, edge);
	else
		walk_own(walker, &segment);
}

static void walk(struct eeg_walker *walker)
{
	size_t stalls = 0, stalls_max = 4 * (walker->trace->threads.count +
					     EEG_DETOURS_MAX);

	walker->top = walker->detours;
	walker->top->floor = walker->ends.from;
	walker->thread = walker->ends.thread;
	walker->landed_ts = walker->ts = walker->ends.to;
	if (walker->ledger.part && walker->ledger.part->task_ts)
		walker->landed_ts = walker->ledger.part->task_ts;
	walker->asker = walker->ledger.asker = 0;
	walker->ledger.stint.count = 0;
	walker->window++;
	if (walker->ledger.part && walker->ledger.part->held_site) {
		eeg_ledger_add(
			&walker->ledger,
			&(struct eeg_piece){ walker->thread, EEG_STATE_NETWORK,
					     EEG_BASIS_INSIDE,
					     walker->ledger.part->held_site,
					     .reason = EEG_REASON_NAGLE },
			walker->ends.from, walker->ts);
		return;
	}
	begin_job(walker);
	while (walker->thread && walker->ts > walker->ends.from) {
		int64_t before = walker->ts;

		if (walker->asker && walker->ts <= walker->ledger.asked_ts)
			follow_asker(walker);
		if (walker->ts > walker->top->floor) {
			if (!leaves_turn(walker))
				step(walker);
		} else if (walker->top->back_at >= walker->ts) {
			end_detour(walker);
		} else {
			walker->top--;
		}
		stalls = walker->ts < before ? 0 : stalls + 1;
		walker->steps++;
		/* Only a trace whose clocks or bytes are wrong goes round in
		 * circles. */
		if (stalls > stalls_max) {
			walker->top = walker->detours;
			book(walker,
			     piece_of(walker, EEG_STATE_UNKNOWN, 0,
				      EEG_BASIS_NONE),
			     0);
			break;
		}
	}
	end_job(walker);
}

static struct eeg_path_ends ends_of(const struct eeg_episode *window)
{
	return (struct eeg_path_ends){ .thread = window->thread,
				       .from = window->ts,
				       .to = window->ts + window->dur };
}

bool eeg_find_path(struct eeg_path *path, struct eeg_trace *trace,
		   const struct eeg_selection *selection,
		   struct eeg_path_query query)
{
	struct eeg_graph *graph = eeg_graph_of(trace);
	size_t windows = query.window_count;
	eeg_own_stretches overheads;
	struct eeg_path_ends ends;
	struct eeg_walker *walker;

	*path = (struct eeg_path){ 0 };
	if (windows)
		ends = ends_of(&query.windows[--windows]);
	else if (!eeg_choose_ends(&ends, trace, selection, &query))
		return false;
	overheads = eeg_kept_overheads(trace);
	walker = eeg_alloc(1, sizeof(*walker));
	*walker = (struct eeg_walker){
		trace,
		graph,
		eeg_graph_kinship(graph)->of,
		&query,
		ends,
		{ .trace = trace,
		  .path = path,
		  .query = &query,
		  .overheads = &overheads },
		.cursors = eeg_alloc(trace->threads.count, sizeof(void *)),
		.detours = eeg_resize(NULL, EEG_DETOURS_MAX + 1,
				      sizeof(struct eeg_detour)),
		.holds = eeg_alloc(trace->resources.count,
				   sizeof(struct eeg_track))
	};
	*walker->detours = (struct eeg_detour){ 0 };
	if (!query.parts)
		walker->ledger.labels = eeg_find_labels(
			trace,
			query.window_count ? query.windows->ts : ends.from,
			ends.to);
	path->last_thread = ends.thread;
	path->end_ts = ends.to;
	path->is_window = ends.is_window;
	walker->ledger.part = query.parts ? &query.parts[windows] : NULL;
	walk(walker);
	while (windows--) {
		if (query.parts && query.steps_max &&
		    walker->steps > query.steps_max &&
		    query.parts[windows].is_last)
			break;
		walker->ledger.part =
			query.parts ? &query.parts[windows] : NULL;
		walker->ends = ends_of(&query.windows[windows]);
		walk(walker);
	}
	path->start_ts = walker->ts;
	eeg_ledger_close(&walker->ledger);
	for (eeg_ref row = 0; row < trace->threads.count; row++)
		free(walker->cursors[row]);
	eeg_list_free(&ends.jobs);
	free(walker->cursors);
	free(walker->holds);
	free(walker->detours);
	free(walker);
	return true;
}
