/* SPDX-License-Identifier: Apache-2.0 */
/* The walk back along the path. Time only falls, so each track is read once. */
#include <string.h>

#include "tools/analysis/path/own_time.h"
#include "tools/base/files.h"

#define DETOURS_MAX 256
/* What came before a wait can matter if it is at most this many times as long.
 */
#define PATIENCE 4

/* The walk has left a waiting thread, and may come back to it. */
struct detour {
	eeg_ref waiter;
	int64_t since;
	int64_t patience_ns;
	eeg_ref holder; /* not 0: it may have taken the lock before ->back_at */
	int64_t back_at; /* INT64_MIN if it need never come back */
	int64_t floor;	 /* the highest ->back_at, of this and the outer ones */
	bool is_guess;	 /* this or an outer one */
};

struct walker {
	struct eeg_history *history;
	const struct eeg_trace *trace;
	struct eeg_path_ends ends;
	struct eeg_ledger ledger;
	struct eeg_own_time own;
	eeg_ref thread; /* 0 once the path has begun */
	int64_t ts;
	int64_t *left_at; /* by thread; leaving twice at one moment would be a
			     cycle */
	struct detour
		detours[DETOURS_MAX + 1]; /* the first is the path itself */
	struct detour *top;
};

static eeg_ref process_of(const struct walker *walker, eeg_ref thread)
{
	return walker->trace->threads.rows[thread].process;
}

static struct eeg_piece piece_of(const struct walker *walker,
				 enum eeg_state state, eeg_ref site,
				 enum eeg_basis basis)
{
	return (struct eeg_piece){ .thread = walker->thread,
				   .state = state,
				   .basis = site ? basis : EEG_BASIS_NONE,
				   .site = site,
				   .doubt = walker->top->is_guess ?
						    EEG_DOUBT_GUESS :
						    EEG_DOUBT_NONE };
}

static void book(struct walker *walker, struct eeg_piece piece, int64_t from)
{
	eeg_book_own_time(&walker->own, piece, from,
			  EEG_MAX(from, walker->top->floor), &walker->ts,
			  false);
}

static void book_wait(struct walker *walker, const struct eeg_stretch *wait,
		      enum eeg_state state, int64_t from)
{
	book(walker, piece_of(walker, state, wait->site, EEG_BASIS_INSIDE),
	     from);
}

static void skip_idle(struct walker *walker, int64_t from)
{
	from = EEG_MIN(walker->ts, EEG_MAX(from, walker->top->floor));
	walker->ledger.path->idle_ns += walker->ts - from;
	walker->ts = from;
}

static bool may_leave(const struct walker *walker)
{
	return walker->left_at[walker->thread] != walker->ts &&
	       walker->top < walker->detours + DETOURS_MAX;
}

static void move_to(struct walker *walker, eeg_ref thread)
{
	walker->left_at[walker->thread] = walker->ts;
	walker->thread = thread;
}

static void come_back(struct walker *walker, struct detour *detour)
{
	walker->thread = detour->waiter;
	walker->top = detour - 1;
}

static void take_detour(struct walker *walker, eeg_ref to, struct detour detour)
{
	/* A reply leads back to the thread that asked. */
	for (struct detour *outer = walker->top;
	     detour.back_at == INT64_MIN && outer > walker->detours &&
	     outer->back_at == INT64_MIN;
	     outer--) {
		if (outer->waiter == to) {
			walker->top = outer - 1;
			move_to(walker, to);
			return;
		}
	}
	detour.waiter = walker->thread;
	detour.floor = EEG_MAX(detour.back_at, walker->top->floor);
	detour.is_guess |= walker->top->is_guess;
	/* One that need not come back can be forgotten, to leave room for those
	 * that must. */
	if (detour.back_at != INT64_MIN ||
	    walker->top < walker->detours + DETOURS_MAX / 4)
		*++walker->top = detour;
	move_to(walker, to);
}

static void follow_waker(struct walker *walker, eeg_ref waker,
			 const struct eeg_stretch *wait)
{
	take_detour(walker, waker,
		    (struct detour){
			    .since = wait->from,
			    .patience_ns = PATIENCE *
					   (EEG_MIN(wait->to,
						    EEG_TIME_LIMIT / PATIENCE) -
					    wait->from),
			    .back_at = INT64_MIN });
}

/* A thread that was idle before anyone waited for it kept no one waiting. */
static bool leaves_idle_thread(struct walker *walker,
			       const struct eeg_stretch *idle)
{
	for (struct detour *detour = walker->detours + 1; detour <= walker->top;
	     detour++) {
		if (detour->back_at == INT64_MIN &&
		    walker->ts <= detour->since &&
		    walker->ts - idle->from > detour->patience_ns &&
		    walker->history->lives[detour->waiter].born < walker->ts) {
			come_back(walker, detour);
			return true;
		}
	}
	return false;
}

static void walk_own(struct walker *walker, const struct eeg_stretch *stretch)
{
	const struct eeg_stretch *blocked;

	if ((stretch->state == EEG_STATE_SLEEP ||
	     stretch->state == EEG_STATE_UNTRACED) &&
	    leaves_idle_thread(walker, stretch))
		return;
	blocked = eeg_book_own_time(
		&walker->own,
		piece_of(walker, stretch->state, stretch->site, stretch->basis),
		stretch->woken, EEG_MAX(stretch->from, walker->top->floor),
		&walker->ts,
		walker->top < walker->detours + DETOURS_MAX &&
			walker->left_at[walker->thread] != walker->ts);
	if (blocked)
		follow_waker(walker, blocked->other, blocked);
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

static void book_latency(struct walker *walker, const struct eeg_stretch *wait)
{
	struct eeg_piece piece =
		piece_of(walker, wait->state, wait->site, EEG_BASIS_INSIDE);
	int64_t error_ns =
		clock_error_between(walker->trace, walker->thread, wait->other);

	if (error_ns) {
		piece.doubt = EEG_DOUBT_CLOCK;
		piece.doubt_ns = EEG_MAX(error_ns, 0);
		piece.state = error_ns < 0 ? EEG_STATE_UNKNOWN : piece.state;
	}
	book(walker, piece, wait->woken);
}

/* The thread that stands for this one at the present moment; 0 if none exists
 * yet. */
static eeg_ref stand_in(const struct walker *walker, eeg_ref thread)
{
	const struct eeg_kin *of = walker->history->kinship.of;
	eeg_ref process = process_of(walker, thread);

	if (walker->history->lives[thread].born < walker->ts)
		return thread;
	while (process && of[process].start_ts >= walker->ts)
		process = of[process].previous_image;
	return of[process].main_thread;
}

/* The process that is waited for has no record yet, so whoever starts it is
 * awaited. */
static void walk_before_start(struct walker *walker,
			      const struct eeg_stretch *wait)
{
	const struct eeg_kin *of = walker->history->kinship.of;
	struct eeg_piece piece =
		piece_of(walker, EEG_STATE_RUNNING, 0, EEG_BASIS_NONE);
	eeg_ref starter = process_of(walker, wait->other);

	while (starter && of[starter].start_ts >= walker->ts)
		starter = of[starter].previous_image ?
				  of[starter].previous_image :
				  of[starter].parent;
	piece.thread = wait->other;
	if (!starter)
		skip_idle(walker, wait->from);
	else if (starter == process_of(walker, walker->thread) ||
		 !may_leave(walker))
		book(walker, piece, wait->from);
	else
		follow_waker(walker, of[starter].main_thread, wait);
}

static void walk_wait(struct walker *walker, const struct eeg_stretch *wait)
{
	eeg_ref other = wait->other;

	if (wait->type != EEG_STRETCH_AWAITED && wait->woken < walker->ts) {
		book_latency(walker, wait);
		if (walker->ts > wait->woken)
			return;
	}
	if (wait->type != EEG_STRETCH_AWAITED &&
	    walker->trace->sites.rows[wait->detail].call ==
		    EEG_CALL_process_end)
		other = eeg_last_thread_of(walker->history,
					   process_of(walker, other));
	other = stand_in(walker, other);
	if (!other && walker->ts > wait->from)
		walk_before_start(walker, wait);
	else if (!other || other == walker->thread || !may_leave(walker))
		book_wait(walker, wait,
			  wait->state == EEG_STATE_DEVICE ? EEG_STATE_DEVICE :
							    EEG_STATE_UNKNOWN,
			  wait->from);
	else if (wait->type == EEG_STRETCH_AWAITED)
		take_detour(walker, other,
			    (struct detour){ .back_at = wait->from,
					     .is_guess = wait->detail });
	else if (wait->type == EEG_STRETCH_JOINED)
		move_to(walker, other);
	else
		follow_waker(walker, other, wait);
}

/* A holder matters only while it holds the lock. */
static void walk_lock(struct walker *walker, const struct eeg_stretch *wait)
{
	struct eeg_history *history = walker->history;
	const struct eeg_stretch *hold =
		wait->detail < history->locks.count ?
			eeg_track_before(&history->spill,
					 &history->locks.items[wait->detail],
					 walker->ts) :
			NULL;

	if (!hold || hold->to <= wait->from)
		book_wait(walker, wait, EEG_STATE_LOCK, wait->from);
	else if (hold->to < walker->ts)
		book_wait(walker, wait, EEG_STATE_LOCK, hold->to);
	else if (hold->other == walker->thread || !may_leave(walker))
		book_wait(walker, wait, EEG_STATE_LOCK,
			  EEG_MAX(wait->from, hold->from));
	else
		take_detour(walker, hold->other,
			    (struct detour){
				    .back_at = hold->from,
				    .holder = hold->detail ? hold->other : 0,
				    .patience_ns = PATIENCE *
						   (walker->ts - hold->from) });
}

/* A folded acquire was somewhere in the running that led up to the known part
 * of a hold. */
static void end_detour(struct walker *walker)
{
	struct detour *top = walker->top;
	const struct eeg_stretch *before =
		top->holder == walker->thread ?
			eeg_track_before(
				&walker->history->spill,
				&walker->history->lives[walker->thread].calls,
				walker->ts) :
			NULL;

	top->holder = 0;
	if (!before || before->type != EEG_STRETCH_OWN ||
	    before->state != EEG_STATE_RUNNING) {
		come_back(walker, top);
		return;
	}
	top->back_at = EEG_MAX(before->from, walker->ts - top->patience_ns);
	top->floor = EEG_MAX(top->back_at, top[-1].floor);
	top->is_guess = true;
}

static void walk_device(struct walker *walker, struct eeg_stretch work)
{
	struct eeg_piece piece =
		piece_of(walker, EEG_STATE_DEVICE, work.site, EEG_BASIS_AFTER);
	const struct eeg_stretch *earlier;
	bool was_queued;

	piece.thread = work.other ?
			       work.other :
			       walker->history->kinship
				       .of[process_of(walker, walker->thread)]
				       .main_thread;
	piece.stack_site = work.detail;
	eeg_ledger_add(&walker->ledger, &piece,
		       EEG_MAX(work.to, walker->top->floor), walker->ts);
	walker->ts = EEG_MIN(walker->ts, EEG_MAX(work.to, walker->top->floor));
	piece.basis = EEG_BASIS_INSIDE;
	eeg_ledger_add(&walker->ledger, &piece,
		       EEG_MAX(work.from, walker->top->floor), walker->ts);
	walker->ts = EEG_MAX(work.from, walker->top->floor);
	if (walker->ts > work.from)
		return;
	earlier = eeg_track_before(
		&walker->history->spill,
		&walker->history->lives[walker->thread].calls, walker->ts);
	was_queued = earlier && work.other && earlier->to > work.woken;
	if (work.other) {
		int64_t ready =
			EEG_MIN(walker->ts,
				EEG_MAX(was_queued ? earlier->to : work.woken,
					walker->top->floor));

		piece.basis = EEG_BASIS_BEFORE;
		eeg_ledger_add(&walker->ledger, &piece, ready, walker->ts);
		walker->ts = ready;
	}
	if (!was_queued)
		walker->thread = piece.thread;
}

/* Of a forked child, the thread that forked; else the main one. */
static eeg_ref parent_thread(const struct walker *walker, eeg_ref parent)
{
	const struct eeg_kin *kin = &walker->history->kinship.of[parent];
	uint64_t handle = walker->trace->threads.rows[walker->thread].handle;

	for (size_t i = 0; handle && i < kin->thread_count; i++) {
		eeg_ref row =
			walker->history->kinship.threads[kin->first_thread + i];

		if (walker->trace->threads.rows[row].handle == handle &&
		    walker->history->lives[row].born < walker->ts &&
		    walker->history->lives[row].told_until >= walker->ts)
			return row;
	}
	return kin->main_thread;
}

/* No traced process started this one. */
static void walk_past_job(struct walker *walker, eeg_ref process)
{
	eeg_ref earlier;

	if (walker->top > walker->detours) {
		come_back(walker, walker->top);
		return;
	}
	earlier =
		walker->ends.is_whole_run ?
			eeg_earlier_job(walker->history, process, walker->ts) :
			0;
	if (earlier)
		skip_idle(walker, walker->history->kinship.of[earlier].end_ts);
	walker->thread =
		earlier ? eeg_last_thread_of(walker->history, earlier) : 0;
}

static void walk_past_birth(struct walker *walker)
{
	const struct eeg_life *life = &walker->history->lives[walker->thread];
	eeg_ref process = process_of(walker, walker->thread);
	const struct eeg_kin *of = walker->history->kinship.of,
			     *kin = &of[process];

	if (life->creator.thread) {
		book(walker,
		     piece_of(walker, EEG_STATE_CPU, life->routine,
			      EEG_BASIS_BEFORE),
		     life->creator.ts);
		walker->thread = life->creator.thread;
	} else if (walker->thread != kin->main_thread) {
		walker->thread = kin->main_thread;
	} else if (kin->previous_image) {
		book(walker,
		     piece_of(walker, EEG_STATE_RUNNING, 0, EEG_BASIS_NONE),
		     of[kin->previous_image].end_ts);
		walker->thread = of[kin->previous_image].main_thread;
	} else if (kin->parent) {
		walker->thread = parent_thread(walker, kin->parent);
	} else {
		walk_past_job(walker, process);
	}
}

/* A transport's threads, with their timers, are a poor guide to whom a
 * collective waited for. */
static bool skips_collective(struct walker *walker,
			     const struct eeg_stretch *stretch)
{
	if (stretch->state == EEG_STATE_RUNNING ||
	    stretch->state == EEG_STATE_CPU ||
	    stretch->state == EEG_STATE_LOCK ||
	    walker->thread == walker->history->kinship
				      .of[process_of(walker, walker->thread)]
				      .main_thread)
		return false;
	eeg_for_each(label, &walker->history->query.labels) {
		int64_t from = EEG_MAX(label->when.ts, walker->ends.from);

		if (walker->ts <= from ||
		    walker->ts > label->when.ts + label->when.dur)
			continue;
		eeg_ledger_add(&walker->ledger,
			       &(struct eeg_piece){ .thread = walker->thread },
			       from, walker->ts);
		walker->top = walker->detours;
		walker->thread = label->last_to_come;
		walker->ts = from;
		return true;
	}
	return false;
}

static void step(struct walker *walker)
{
	struct eeg_life *life = &walker->history->lives[walker->thread];
	const struct eeg_stretch *found = eeg_track_before(
		&walker->history->spill, &life->calls, walker->ts);
	struct eeg_stretch stretch =
		found ? *found : (struct eeg_stretch){ .to = life->born };

	if (found && stretch.to >= walker->ts &&
	    skips_collective(walker, &stretch))
		return;
	if (found && stretch.type == EEG_STRETCH_DEVICE)
		walk_device(walker, stretch);
	else if (!found && (walker->ts <= life->born ||
			    walker->trace->threads.rows[walker->thread].device))
		walk_past_birth(walker);
	else if (stretch.to < walker->ts)
		walk_own(walker,
			 &(struct eeg_stretch){
				 .from = stretch.to,
				 .to = walker->ts,
				 .woken = stretch.to,
				 .site = found ? stretch.site :
						 (uint32_t)life->routine,
				 .basis = found ? EEG_BASIS_AFTER :
						  EEG_BASIS_INSIDE });
	else if (stretch.type == EEG_STRETCH_OWN)
		walk_own(walker, &stretch);
	else if (stretch.type == EEG_STRETCH_LOCKED_OUT)
		walk_lock(walker, &stretch);
	else
		walk_wait(walker, &stretch);
}

static void walk(struct walker *walker)
{
	size_t stalls = 0,
	       stalls_max = 4 * (walker->trace->threads.count + DETOURS_MAX);

	while (walker->thread && walker->ts > walker->ends.from) {
		int64_t before = walker->ts;

		if (walker->ts > walker->top->floor)
			step(walker);
		else if (walker->top->back_at >= walker->ts)
			end_detour(walker);
		else
			walker->top--;
		stalls = walker->ts < before ? 0 : stalls + 1;
		/* Only a trace whose clocks or bytes are wrong goes round in
		 * circles. */
		if (stalls > stalls_max) {
			walker->top = walker->detours;
			book(walker,
			     piece_of(walker, EEG_STATE_UNKNOWN, 0,
				      EEG_BASIS_NONE),
			     0);
			return;
		}
	}
}

static void walk_between(struct walker *walker, struct eeg_path_ends ends)
{
	walker->ends = ends;
	walker->top = walker->detours;
	walker->top->floor = ends.from;
	walker->thread = ends.thread;
	walker->ts = ends.to;
	walk(walker);
}

static struct eeg_path_ends ends_of(const struct eeg_episode *window)
{
	return (struct eeg_path_ends){ window->thread, window->ts,
				       window->ts + window->dur, false };
}

static bool walk_from_end(struct eeg_path *path, struct walker *walker)
{
	struct eeg_history *history = walker->history;
	size_t windows = history->query.window_count;
	struct eeg_path_ends ends;

	if (windows)
		ends = ends_of(&history->query.windows[--windows]);
	else if (!eeg_choose_ends(history, &ends))
		return false;
	walker->ledger =
		(struct eeg_ledger){ .trace = history->trace,
				     .path = path,
				     .query = &history->query,
				     .overheads = &history->overheads };
	walker->left_at =
		eeg_alloc(history->trace->threads.count, sizeof(int64_t));
	path->last_thread = ends.thread;
	path->end_ts = ends.to;
	eeg_own_time_init(&walker->own, history, &walker->ledger);
	walk_between(walker, ends);
	while (windows--)
		walk_between(walker, ends_of(&history->query.windows[windows]));
	path->start_ts = walker->ts;
	eeg_own_time_free(&walker->own);
	eeg_ledger_close(&walker->ledger);
	free(walker->left_at);
	return !history->spill.error ||
	       eeg_fail(history->trace,
			"%s: cannot use a temporary file: %s (set TMPDIR)",
			eeg_scratch_folder(), strerror(history->spill.error));
}

bool eeg_walk_history(struct eeg_path *path, struct eeg_history *history)
{
	struct walker *walker = eeg_alloc(1, sizeof(*walker));
	bool walked;

	*path = (struct eeg_path){ 0 };
	walker->history = history;
	walker->trace = history->trace;
	walked = walk_from_end(path, walker);
	free(walker);
	eeg_history_free(history);
	return walked;
}
