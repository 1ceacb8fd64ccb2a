/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/analysis/path/history.h"

#include <string.h>

#include "format/process_file.h"

/* Running time is named no more finely than this. */
#define GRAIN_NS 10000
/* A call that nothing explains, and that took less than this, was not blocked.
 */
#define UNBLOCKED_NS 100000
#define NETWORK_NS 1000000
/* A major fault is reported once it has been served. */
#define FAULT_NS 1000000
#define SPANS_MAX 4096

struct eeg_history *eeg_history_new(struct eeg_trace *trace,
				    const struct eeg_selection *selection,
				    struct eeg_path_query query)
{
	struct eeg_history *history = eeg_alloc(1, sizeof(*history));

	history->trace = trace;
	history->selection = selection;
	history->query = query;
	history->overheads = eeg_find_overheads(trace);
	history->lives =
		eeg_alloc(trace->threads.count, sizeof(*history->lives));
	history->processes =
		eeg_alloc(trace->processes.count, sizeof(*history->processes));
	eeg_kinship_init(&history->kinship, trace);
	for (eeg_ref row = 0; row < trace->threads.count; row++)
		history->lives[row].born = history->lives[row].told_until =
			history->kinship.of[trace->threads.rows[row].process]
				.start_ts;
	return history;
}

/* Of a wait that leads to no other thread. */
static enum eeg_state own_state(const struct eeg_trace *trace,
				const struct eeg_wait *wait)
{
	const struct eeg_channel *channel =
		&trace->channels.rows[wait->channel];
	int64_t waited_ns = wait->end - wait->since;

	if (eeg_kind_calls_device(wait->kind))
		return EEG_STATE_DEVICE;
	if (wait->kind == EEG_KIND_LOCK ||
	    trace->sites.rows[wait->site].call == EEG_CALL_flock)
		return EEG_STATE_LOCK;
	if (wait->kind == EEG_KIND_SLEEP || wait->fruitless ||
	    strstr(eeg_string(trace, channel->path), "[timerfd]"))
		return EEG_STATE_SLEEP;
	if (wait->kind == EEG_KIND_SYNC ||
	    (channel->type == EEG_CHANNEL_FILE && wait->kind != EEG_KIND_POLL))
		return EEG_STATE_DISK;
	if (waited_ns < UNBLOCKED_NS && !wait->unfinished)
		return EEG_STATE_RUNNING;
	if (wait->kind == EEG_KIND_CONNECT)
		return eeg_channel_is_networked(channel->type) ||
				       !wait->channel ?
			       EEG_STATE_NETWORK :
			       EEG_STATE_RUNNING;
	if (wait->was_sent)
		return eeg_channel_is_networked(channel->type) &&
				       waited_ns >= NETWORK_NS ?
			       EEG_STATE_NETWORK :
			       EEG_STATE_RUNNING;
	return !wait->awaited &&
			       (wait->channel || wait->kind == EEG_KIND_CHILD) ?
		       EEG_STATE_UNTRACED :
		       EEG_STATE_UNKNOWN;
}

static void set_waker(const struct eeg_trace *trace,
		      const struct eeg_wait *wait, struct eeg_stretch *stretch)
{
	const struct eeg_moment *waker =
		wait->relock.thread ? &wait->relock : &wait->waker;
	bool joins =
		wait->kind == EEG_KIND_JOIN || wait->kind == EEG_KIND_CHILD;

	stretch->type = joins ? EEG_STRETCH_JOINED : EEG_STRETCH_WOKEN;
	stretch->other = waker->thread;
	stretch->woken = waker->ts;
	stretch->detail = waker->site;
	stretch->state = wait->relock.thread ? EEG_STATE_LOCK :
			 eeg_channel_is_networked(
				 trace->channels.rows[wait->channel].type) ||
					 trace->sites.rows[wait->site].call ==
						 EEG_CALL_mpi_collective ?
					       EEG_STATE_NETWORK :
					       EEG_STATE_CPU;
	if (wait->nap) {
		stretch->state = EEG_STATE_SLEEP;
		stretch->site = (uint32_t)wait->nap;
	} else if (wait->kind == EEG_KIND_CHILD ||
		   eeg_kind_calls_device(wait->kind)) {
		/* A process goes on after its last record, and a device after
		 * its work's start. */
		stretch->woken = wait->end;
		stretch->state = wait->kind == EEG_KIND_CHILD ?
					 EEG_STATE_UNKNOWN :
					 EEG_STATE_DEVICE;
	}
}

static void add_switch(struct eeg_history *history, const struct eeg_wait *wait)
{
	bool blocked =
		history->trace->sites.rows[wait->site].call == EEG_CALL_blocked;
	int64_t woken = wait->extra ? wait->end - (int64_t)(wait->extra - 1) :
				      wait->end;

	eeg_track_add(
		&history->spill, &history->lives[wait->thread].switches,
		&(struct eeg_stretch){ .from = wait->ts,
				       .to = wait->end,
				       .woken = woken,
				       .other = wait->waker.thread,
				       .detail = (uint32_t)wait->rival,
				       .type = blocked ? EEG_STRETCH_BLOCKED :
							 EEG_STRETCH_PREEMPTED,
				       .state = EEG_STATE_UNKNOWN });
}

static void add_wait(struct eeg_history *history, const struct eeg_wait *wait)
{
	struct eeg_life *life = &history->lives[wait->thread];
	struct eeg_stretch stretch = { .from = wait->since,
				       .to = wait->unfinished ? INT64_MAX :
								wait->end,
				       .site = (uint32_t)wait->site };

	if (wait->nested)
		return;
	if (wait->is_amended) {
		set_waker(history->trace, wait, &stretch);
		eeg_track_amend(&history->spill, &life->calls, &stretch);
		return;
	}
	if (wait->kind == EEG_KIND_LOCK && !wait->nap) {
		stretch.type = EEG_STRETCH_LOCKED_OUT;
		stretch.state = EEG_STATE_LOCK;
		stretch.detail = wait->object;
	} else if (eeg_has_passed_on(wait, 0) &&
		   (wait->kind == EEG_KIND_POLL ||
		    wait->kind == EEG_KIND_WAIT)) {
		stretch.type = EEG_STRETCH_AWAITED;
		stretch.other = (uint32_t)wait->helper;
		stretch.detail = true;
	} else if (wait->waker.thread) {
		set_waker(history->trace, wait, &stretch);
	} else {
		stretch.state = own_state(history->trace, wait);
		stretch.type =
			wait->awaited && stretch.state == EEG_STATE_UNKNOWN ?
				EEG_STRETCH_AWAITED :
				EEG_STRETCH_OWN;
		stretch.other = (uint32_t)wait->awaited;
		stretch.detail = wait->is_guess;
		/* The earlier tries tell their own story. */
		if (stretch.state == EEG_STATE_RUNNING)
			stretch.from = stretch.woken = wait->ts;
	}
	if (stretch.type != EEG_STRETCH_OWN ||
	    stretch.state != EEG_STATE_RUNNING)
		life->running_since = wait->end;
	life->is_blocked |= wait->unfinished;
	eeg_track_add(&history->spill, &life->calls, &stretch);
}

static void add_hold(struct eeg_history *history, const struct eeg_hold *hold)
{
	while (history->locks.count <= hold->object)
		eeg_list_add(&history->locks, (struct eeg_track){ 0 });
	eeg_track_add(&history->spill, &history->locks.items[hold->object],
		      &(struct eeg_stretch){ .from = hold->from,
					     .to = hold->to,
					     .other = (uint32_t)hold->thread,
					     .detail = hold->is_lower_bound,
					     .type = EEG_STRETCH_HELD });
}

static void add_running(struct eeg_history *history, struct eeg_life *life,
			int64_t to, eeg_ref site, enum eeg_basis basis)
{
	if (to <= life->told_until)
		return;
	eeg_track_add(&history->spill, &life->calls,
		      &(struct eeg_stretch){ .from = life->told_until,
					     .to = to,
					     .woken = life->running_since,
					     .site = (uint32_t)site,
					     .basis = site ? basis :
							     EEG_BASIS_NONE });
	life->told_until = to;
}

static void close_spans(struct eeg_history *history, struct eeg_life *life,
			int64_t ts)
{
	for (; life->spans.count && eeg_list_last(&life->spans)->end <= ts;
	     life->spans.count--) {
		const struct eeg_open_span *span = eeg_list_last(&life->spans);

		if (span->end - life->told_until >= GRAIN_NS)
			add_running(history, life, span->end, span->site,
				    EEG_BASIS_INSIDE);
	}
}

static const struct eeg_moment *source_of(const struct eeg_reader *reader,
					  const struct eeg_event *event)
{
	eeg_for_each(link, eeg_reader_links(reader))
		if (link->to == event->id)
			return &link->from;
	return NULL;
}

static void begin_life(struct eeg_history *history,
		       const struct eeg_event *event)
{
	const struct eeg_thread *thread =
		&history->trace->threads.rows[event->thread];
	const struct eeg_process *process =
		&history->trace->processes.rows[thread->process];
	bool has_gaps = history->selection->from_ns || process->pauses ||
			process->overwritten_calls ||
			(process->remarks & EEG_REMARK_DELAYED);
	struct eeg_life *life = &history->lives[event->thread];

	life->was_seen = true;
	if (thread->tid != process->pid && !has_gaps)
		life->born = life->told_until = event->ts;
}

static void add_mark(struct eeg_history *history,
		     const struct eeg_reader *reader,
		     const struct eeg_event *event)
{
	struct eeg_life *life = &history->lives[event->thread];
	const struct eeg_moment *creator = source_of(reader, event);

	if (history->trace->sites.rows[event->site].call ==
	    EEG_CALL_thread_start) {
		life->born = life->told_until = event->ts;
		life->routine = event->site;
		if (creator)
			life->creator = *creator;
		return;
	}
	if (!life->has_ended)
		add_running(history, life, event->ts,
			    life->last_site ? life->last_site : life->routine,
			    life->last_site ? EEG_BASIS_AFTER :
					      EEG_BASIS_INSIDE);
	life->has_ended |= history->trace->sites.rows[event->site].call ==
			   EEG_CALL_thread_end;
}

/* A pool's thread may spin, rather than block, until it is given a task. */
static void add_task(struct eeg_history *history,
		     const struct eeg_moment *source,
		     const struct eeg_event *event)
{
	struct eeg_life *life = &history->lives[event->thread];
	int64_t idle_since = EEG_MAX(life->told_until, life->busy_until);

	life->busy_until = EEG_MAX(life->busy_until, event->ts + event->dur);
	if (!source || source->thread == event->thread ||
	    source->ts < idle_since)
		return;
	add_running(history, life, idle_since, life->last_site,
		    EEG_BASIS_AFTER);
	eeg_track_add(&history->spill, &life->calls,
		      &(struct eeg_stretch){ .from = idle_since,
					     .to = event->ts,
					     .woken = source->ts,
					     .site = (uint32_t)event->site,
					     .other = source->thread,
					     .detail = source->site,
					     .type = EEG_STRETCH_WOKEN,
					     .state = EEG_STATE_CPU });
	life->told_until = life->running_since = event->ts;
}

/* An op says more about the time inside it than the next call of its library
 * does. */
static void add_running_before(struct eeg_history *history,
			       struct eeg_life *life,
			       const struct eeg_event *event)
{
	eeg_ref around =
		life->spans.count ? eeg_list_last(&life->spans)->site : 0;

	if (history->trace->sites.rows[around].call == EEG_CALL_op ||
	    history->trace->sites.rows[around].call == EEG_CALL_graph_run)
		add_running(history, life, event->ts, around, EEG_BASIS_INSIDE);
	else
		add_running(history, life, event->ts, event->site,
			    EEG_BASIS_BEFORE);
}

static void add_call(struct eeg_history *history, const struct eeg_event *event)
{
	struct eeg_life *life = &history->lives[event->thread];
	uint64_t call = history->trace->sites.rows[event->site].call;
	int64_t dur = event->kind == EEG_KIND_ASYNC ? 0 : event->dur,
		end = event->ts + dur;

	history->processes[history->trace->threads.rows[event->thread].process]
		.listens |= call == EEG_CALL_listen || call == EEG_CALL_bind ||
			    event->kind == EEG_KIND_ACCEPT;
	life->has_ended |= call == EEG_CALL_pthread_exit;
	life->last_site = event->site;
	life->busy_until = EEG_MAX(life->busy_until, event->ts);
	if (event->is_wait || end - life->told_until >= GRAIN_NS)
		add_running_before(history, life, event);
	if (event->is_wait)
		life->told_until = EEG_MAX(life->told_until, end);
	else if (dur >= GRAIN_NS && life->spans.count < SPANS_MAX)
		eeg_list_add(&life->spans,
			     (struct eeg_open_span){ end, event->site });
}

static void add_kernels_view(struct eeg_history *history,
			     const struct eeg_event *event)
{
	struct eeg_life *life = &history->lives[event->thread];
	struct eeg_stretch stretch = { .from = event->ts,
				       .to = event->ts + event->dur,
				       .site = (uint32_t)event->site };
	struct eeg_stretch *last =
		life->switches.latest.count ?
			eeg_list_last(&life->switches.latest) :
			NULL;

	if (history->trace->sites.rows[event->site].call ==
	    EEG_CALL_page_fault) {
		if (last && last->type == EEG_STRETCH_BLOCKED &&
		    event->ts - last->to < FAULT_NS) {
			last->state = EEG_STATE_DISK;
			last->site = stretch.site;
			last->other = 0;
		}
	} else if (event->kind == EEG_KIND_SAMPLE) {
		stretch.type = EEG_STRETCH_SAMPLE;
		eeg_track_add(&history->spill, &life->samples, &stretch);
	} else if (event->kind == EEG_KIND_INTERRUPT) {
		stretch.type = EEG_STRETCH_INTERRUPTED;
		stretch.detail =
			(uint32_t)history->trace->sites.rows[event->site].name;
		eeg_track_add(&history->spill, &life->switches, &stretch);
	} else if (event->kind == EEG_KIND_SCHEDULE && event->extra) {
		stretch.type = EEG_STRETCH_POLLED;
		stretch.woken = (int64_t)(1e6 * (double)event->extra /
					  ((double)event->extra +
					   (double)event->subject));
		eeg_track_add(&history->spill, &life->switches, &stretch);
	}
}

static void add_device_work(struct eeg_history *history,
			    const struct eeg_reader *reader,
			    const struct eeg_event *event)
{
	const struct eeg_moment *launch = source_of(reader, event);
	struct eeg_stretch stretch = { .from = event->ts,
				       .to = event->ts + event->dur,
				       .site = (uint32_t)event->site,
				       .type = EEG_STRETCH_DEVICE };

	if (launch) {
		stretch.other = launch->thread;
		stretch.woken = launch->ts;
		stretch.detail = launch->site;
	}
	eeg_track_add(&history->spill, &history->lives[event->thread].calls,
		      &stretch);
}

static void add_event(struct eeg_history *history,
		      const struct eeg_reader *reader,
		      const struct eeg_event *event)
{
	struct eeg_process_history *process =
		&history->processes[history->trace->threads.rows[event->thread]
					    .process];
	struct eeg_life *life = &history->lives[event->thread];

	if (event->id == history->query.event)
		history->chosen = *event;
	if (event->kind == EEG_KIND_DEVICE_WORK) {
		add_device_work(history, reader, event);
		return;
	}
	if (!life->was_seen)
		begin_life(history, event);
	if (eeg_kind_is_kernels(event->kind)) {
		add_kernels_view(history, event);
		return;
	}
	if (!process->was_seen)
		process->first_event_ts = event->ts;
	process->was_seen = true;
	if (event->kind != EEG_KIND_LIFE)
		process->last_event_ts =
			EEG_MAX(process->last_event_ts, event->ts + event->dur);
	close_spans(history, life, event->ts);
	if (history->trace->sites.rows[event->site].call == EEG_CALL_task)
		add_task(history, source_of(reader, event), event);
	if (event->kind == EEG_KIND_LIFE)
		add_mark(history, reader, event);
	else
		add_call(history, event);
}

void eeg_history_add(struct eeg_history *history,
		     const struct eeg_reader *reader,
		     const struct eeg_event *event)
{
	for (eeg_ref row = 0; !event && row < history->trace->threads.count;
	     row++)
		close_spans(history, &history->lives[row], INT64_MAX);
	eeg_for_each(wait, eeg_reader_waits(reader))
		(wait->kind == EEG_KIND_OFF_CPU ? add_switch :
						  add_wait)(history, wait);
	eeg_for_each(hold, eeg_reader_holds(reader))
		add_hold(history, hold);
	if (event && eeg_kind_is_shown(event->kind))
		add_event(history, reader, event);
}

void eeg_history_free(struct eeg_history *history)
{
	eeg_list_free(&history->overheads);
	for (struct eeg_life *life = history->lives;
	     life < history->lives + history->trace->threads.count; life++) {
		eeg_list_free(&life->calls.latest);
		eeg_list_free(&life->switches.latest);
		eeg_list_free(&life->samples.latest);
		eeg_list_free(&life->spans);
	}
	eeg_for_each(lock, &history->locks)
		eeg_list_free(&lock->latest);
	eeg_list_free(&history->locks);
	eeg_kinship_free(&history->kinship);
	eeg_spill_close(&history->spill);
	free(history->processes);
	free(history->lives);
	free(history);
}

bool eeg_find_path(struct eeg_path *path, struct eeg_trace *trace,
		   const struct eeg_selection *selection,
		   struct eeg_path_query query)
{
	/* The rest of the selection says where the path ends, not where it may
	 * lead. */
	struct eeg_selection wide = { .from_ns = selection->from_ns,
				      .to_ns = query.read_until_ts };
	struct eeg_history *history = eeg_history_new(trace, selection, query);
	struct eeg_reader *reader = eeg_reader_new(trace, &wide);
	const struct eeg_event *event;

	do {
		event = eeg_reader_next(reader);
		eeg_history_add(history, reader, event);
	} while (event);
	eeg_reader_free(reader);
	return eeg_walk_history(path, history);
}
