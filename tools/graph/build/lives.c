/* SPDX-License-Identifier: Apache-2.0 */
/* The starts and ends of threads and processes, the waits for those and for
 * signals, and the kernel's own wake-ups. */
#include <signal.h>

#include "format/process_file.h"
#include "tools/graph/build/builder.h"

#define CHILDREN_TRIED_MAX 4096

struct process_state {
	struct eeg_moment ending;
	struct eeg_moment signal;	/* the latest that was sent to it */
	struct eeg_moment child_ending; /* likewise */
	struct eeg_moment
		spawn; /* the latest call with which it starts a program */
	int64_t spawn_end;
	int64_t all_seen_since; /* the end of the last gap after which every
				   thread has shown itself */
	bool is_reaped;
};

struct eeg_lives_state {
	struct process_state *processes;
	size_t begun; /* of the kinship's ->by_start */
	int64_t next_start_ts;
	struct eeg_map by_serial; /* threads, each by its process and this */
	struct eeg_map by_handle;
	struct eeg_map by_tid; /* by machine instead */
};

static uint64_t tid_key(const struct eeg_trace *trace, eeg_ref process,
			uint64_t tid)
{
	const struct eeg_process *row = &trace->processes.rows[process];

	return eeg_pair_key(trace->hosts.rows[row->host].boot_id << 32 ^
				    row->pid_namespace,
			    tid);
}

/* Handles and tids are used again, so each goes to the thread that started
 * last. */
static void index_thread(struct eeg_lives_state *lives,
			 const struct eeg_trace *trace, eeg_ref row)
{
	const struct eeg_thread *thread = &trace->threads.rows[row];

	eeg_map_put(&lives->by_serial,
		    eeg_pair_key(thread->process, thread->serial), row);
	eeg_map_put(&lives->by_handle,
		    eeg_pair_key(thread->process, thread->handle), row);
	eeg_map_put(&lives->by_tid,
		    tid_key(trace, thread->process, thread->tid), row);
}

struct eeg_lives_state *eeg_lives_new(const struct eeg_builder *builder)
{
	struct eeg_lives_state *lives = eeg_alloc(1, sizeof(*lives));

	lives->processes = eeg_alloc(builder->trace->processes.count,
				     sizeof(*lives->processes));
	lives->next_start_ts = INT64_MIN;
	for (eeg_ref row = 1; row < builder->trace->threads.count; row++)
		index_thread(lives, builder->trace, row);
	return lives;
}

eeg_ref eeg_thread_with_tid(const struct eeg_builder *builder, eeg_ref process,
			    uint64_t tid)
{
	return tid ? eeg_map_get(&builder->lives->by_tid,
				 tid_key(builder->trace, process, tid)) :
		     0;
}

eeg_ref eeg_thread_with_handle(const struct eeg_builder *builder,
			       eeg_ref process, uint64_t handle)
{
	return eeg_map_get(&builder->lives->by_handle,
			   eeg_pair_key(process, handle));
}

const struct eeg_moment *eeg_ending_of(const struct eeg_builder *builder,
				       eeg_ref process)
{
	return &builder->lives
			->processes[builder->kinship.of[process].last_image]
			.ending;
}

bool eeg_has_hidden_threads(struct eeg_builder *builder, eeg_ref process,
			    int64_t ts)
{
	int64_t *all_seen_since =
			&builder->lives->processes[process].all_seen_since,
		gap_end = 0;

	eeg_for_each(gap, &builder->gaps[process])
		if (gap->from < ts)
			gap_end = EEG_MAX(gap_end,
					  EEG_MAX(EEG_MIN(gap->to, ts), 1));
	if (gap_end == *all_seen_since)
		return false;
	eeg_for_each_thread(row, builder, process) {
		const struct eeg_thread_state *thread = &builder->threads[*row];

		if (!thread->has_ended &&
		    EEG_MAX(thread->last.ts, thread->waits_until) < gap_end)
			return true;
	}
	*all_seen_since = gap_end;
	return false;
}

/* A forked thread keeps its pthread_t. No call shows who used vfork(), so that
 * is the latest to have made any. */
static struct eeg_edge starter_of(const struct eeg_builder *builder,
				  eeg_ref process)
{
	const struct eeg_kin *kin = &builder->kinship.of[process];
	const struct process_state *parent =
		&builder->lives->processes[kin->parent];
	struct eeg_edge start = { kin->start_ts, 0, 0, EEG_EDGE_START,
				  EEG_BY_OBSERVED };
	int64_t latest = INT64_MIN;

	if (builder->trace->processes.rows[process].remarks & EEG_REMARK_FORKED)
		start.track = (uint32_t)eeg_thread_with_handle(
			builder, kin->parent,
			builder->trace->threads.rows[kin->main_thread].handle);
	else if (parent->spawn.thread && parent->spawn_end >= kin->start_ts)
		start.track = parent->spawn.thread;
	if (start.track && builder->threads[start.track].track)
		return start;
	start.track = (uint32_t)builder->kinship.of[kin->parent].main_thread;
	start.evidence = builder->kinship.of[kin->parent].thread_count > 1 ?
				 EEG_BY_PARENT_THREAD :
				 EEG_BY_OBSERVED;
	eeg_for_each_thread(row, builder, kin->parent) {
		const struct eeg_thread_state *thread = &builder->threads[*row];

		if (thread->last.thread && !thread->has_ended &&
		    thread->last.ts > latest) {
			latest = thread->last.ts;
			start.track = (uint32_t)*row;
		}
	}
	return start;
}

static void begin_process(struct eeg_builder *builder, eeg_ref process)
{
	const struct eeg_kin *of = builder->kinship.of, *kin = &of[process];
	struct eeg_edge start = { 0 };

	if (kin->previous_image) {
		eeg_ref before = of[kin->previous_image].main_thread;
		struct eeg_moment exec = { builder->threads[before].last.id,
					   kin->start_ts, (uint32_t)before, 0 };

		start = (struct eeg_edge){ of[kin->previous_image].end_ts,
					   exec.thread, 0, EEG_EDGE_START,
					   EEG_BY_OBSERVED };
		eeg_pipes_exit(builder, &exec);
	} else if (kin->parent) {
		start = starter_of(builder, process);
		if (builder->trace->processes.rows[process].remarks &
		    EEG_REMARK_FORKED) {
			eeg_locks_fork(builder, kin->parent, start.track,
				       process);
			eeg_pipes_fork(builder, kin->parent, process);
		}
	}
	if (kin->main_thread)
		eeg_track_begin(builder, kin->main_thread, kin->start_ts, start,
				0);
}

void eeg_lives_advance(struct eeg_builder *builder, int64_t ts)
{
	struct eeg_lives_state *lives = builder->lives;
	const struct eeg_kinship *kinship = &builder->kinship;

	if (ts < lives->next_start_ts)
		return;
	while (lives->begun < kinship->by_start.count &&
	       kinship->of[kinship->by_start.items[lives->begun]].start_ts <=
		       ts) {
		eeg_ref process = kinship->by_start.items[lives->begun++];

		eeg_waits_settle(builder, kinship->of[process].start_ts);
		begin_process(builder, process);
	}
	lives->next_start_ts =
		lives->begun < kinship->by_start.count ?
			kinship->of[kinship->by_start.items[lives->begun]]
				.start_ts :
			INT64_MAX;
}

/* One whose start was not recorded may have been there since its process began.
 */
static void begin_thread(struct eeg_builder *builder,
			 const struct eeg_event *event)
{
	const struct eeg_moment *creator =
		&builder->threads[event->thread].created_by;
	eeg_ref process = eeg_owner(builder, event->thread);
	const struct eeg_kin *kin = &builder->kinship.of[process];
	bool is_start =
		eeg_call_at(builder, event->site) == EEG_CALL_thread_start;
	int64_t ts = !is_start && builder->gaps[process].count ?
			     EEG_MIN(kin->start_ts, event->ts) :
			     event->ts;
	struct eeg_edge start = { ts, (uint32_t)kin->main_thread, 0,
				  EEG_EDGE_START, EEG_BY_PARENT_THREAD };

	index_thread(builder->lives, builder->trace, event->thread);
	if (creator->thread)
		start = (struct eeg_edge){ creator->ts, creator->thread,
					   creator->site, EEG_EDGE_START,
					   EEG_BY_OBSERVED };
	start.track = start.track == event->thread ? 0 : start.track;
	eeg_track_begin(builder, event->thread,
			creator->thread ? event->ts : ts, start,
			is_start ? event->site : 0);
}

/* Its threads' last calls say how long it is known to have lived, unless
 * another process knows better. */
static void note_death(struct eeg_builder *builder, eeg_ref process, int64_t ts)
{
	struct eeg_kin *kin = &builder->kinship.of[process];

	if (builder->trace->processes.rows[process].ending == EEG_ENDING_NONE &&
	    !builder->lives->processes[process].is_reaped)
		kin->end_ts = EEG_MAX(kin->end_ts, ts);
}

/* Runtimes join threads by means of their own, which leave no record if they
 * need not wait. So an exit is taken to need each thread that has ended. */
static void need_ended_threads(struct eeg_builder *builder, eeg_ref process,
			       struct eeg_moment exit)
{
	exit.thread = (uint32_t)builder->kinship.of[process].main_thread;
	exit.site = builder->threads[exit.thread].last.site;
	if (builder->threads[exit.thread].in_flight)
		return;
	eeg_for_each_thread(row, builder, process)
		if (builder->threads[*row].has_ended &&
		    !builder->threads[*row].was_joined)
			eeg_track_ended(builder, &builder->threads[*row].last,
					exit);
}

static void take_ending(struct eeg_builder *builder, eeg_ref process,
			const struct eeg_moment *now)
{
	const struct eeg_kin *of = builder->kinship.of;
	eeg_ref parent = of[of[process].first_image].parent;

	while (of[parent].next_image &&
	       of[of[parent].next_image].start_ts <= now->ts)
		parent = of[parent].next_image;
	builder->lives->processes[process].ending = *now;
	if (parent)
		builder->lives->processes[parent].child_ending = *now;
	if (builder->trace->processes.rows[process].ending == EEG_ENDING_EXIT)
		need_ended_threads(builder, process, *now);
	eeg_pipes_exit(builder, now);
	eeg_locks_exit(builder, now);
}

static void take_life(struct eeg_builder *builder,
		      const struct eeg_event *event,
		      const struct eeg_moment *now)
{
	struct eeg_thread_state *thread = &builder->threads[event->thread];
	uint64_t call = eeg_call_at(builder, event->site);
	eeg_ref process = eeg_owner(builder, event->thread), other;

	if (call == EEG_CALL_thread_start && thread->created_by.thread)
		eeg_add_wakeup(builder, &thread->created_by, *now,
			       EEG_BY_OBSERVED);
	if (call == EEG_CALL_thread_end || call == EEG_CALL_pthread_exit)
		thread->has_ended = true;
	if (call == EEG_CALL_process_end)
		take_ending(builder, process, now);
	if (call == EEG_CALL_pthread_create && event->extra &&
	    (other = eeg_map_get(&builder->lives->by_serial,
				 eeg_pair_key(process, event->extra))))
		builder->threads[other].created_by = *now;
}

void eeg_lives_feed(struct eeg_builder *builder, const struct eeg_event *event)
{
	struct eeg_thread_state *thread = &builder->threads[event->thread];
	eeg_ref process = eeg_owner(builder, event->thread), other;
	struct eeg_moment now = eeg_moment_of(event);

	if (!thread->last.thread || !thread->track)
		begin_thread(builder, event);
	if (!thread->last.thread ||
	    (eeg_kind_is_shown(event->kind) &&
	     !eeg_kind_is_kernels(event->kind) &&
	     !(thread->has_ended &&
	       eeg_call_at(builder, event->site) == EEG_CALL_process_end)))
		thread->last = now;
	if (event->kind == EEG_KIND_LIFE || event->kind == EEG_KIND_THREAD) {
		take_life(builder, event, &now);
	} else if (event->kind == EEG_KIND_SIGNAL && event->extra &&
		   !event->result) {
		other = eeg_kinship_find(&builder->kinship, process,
					 event->subject, now.ts);
		/* A handler that signals its own process did not interrupt
		 * itself. */
		if (other != process || now.ts >= thread->waits_until)
			builder->lives->processes[other].signal = now;
		if (other && event->extra != SIGCONT)
			note_death(builder, other, now.ts);
	} else if (event->kind == EEG_KIND_KERNEL_WAKE) {
		builder->threads[eeg_thread_with_tid(builder, process,
						     event->subject)]
			.woken_by = now;
	} else if (event->kind == EEG_KIND_SPAWN ||
		   eeg_call_at(builder, event->site) == EEG_CALL_system) {
		builder->lives->processes[process].spawn = now;
		builder->lives->processes[process].spawn_end =
			event->ts + event->dur;
	}
}

bool eeg_explain_by_ending(struct eeg_builder *builder, struct eeg_wait *wait,
			   const struct eeg_moment *ending,
			   enum eeg_evidence_kind evidence)
{
	eeg_ref process = eeg_owner(builder, ending->thread);

	if (eeg_call_at(builder, ending->site) != EEG_CALL_process_end ||
	    builder->trace->processes.rows[process].ending != EEG_ENDING_NONE ||
	    builder->lives->processes[process].is_reaped ||
	    wait->end - wait->since < EEG_UNBLOCKED_NS)
		return eeg_offer_waker(wait, ending, evidence);
	note_death(builder, process, wait->end);
	wait->waker = *ending;
	wait->evidence = evidence;
	wait->outlived = true;
	return true;
}

void eeg_explain_by_signal(struct eeg_builder *builder, struct eeg_wait *wait)
{
	const struct process_state *process =
		&builder->lives->processes[eeg_owner(builder, wait->thread)];

	if (!eeg_is_open(wait) &&
	    (eeg_offer_waker(wait, &process->signal, EEG_BY_LATEST_SIGNAL) ||
	     eeg_offer_waker(wait, &process->child_ending,
			     EEG_BY_LATEST_SIGNAL)))
		wait->flags &= ~EEG_SEGMENT_TIMED_OUT;
	/* So do shells and timeout(1) wait for their command. */
	else if (eeg_call_at(builder, wait->site) == EEG_CALL_sigsuspend)
		eeg_explain_by_child(builder, wait);
}

static bool asks_for(const struct eeg_builder *builder,
		     const struct eeg_wait *wait, eeg_ref child)
{
	const struct eeg_process *process =
		&builder->trace->processes.rows[child];

	return !wait->subject || wait->subject == process->pid ||
	       wait->subject == process->outer_pid;
}

/* A child's death would have ended its parent's wait for it. */
void eeg_lives_finish(struct eeg_builder *builder)
{
	const struct eeg_kin *of = builder->kinship.of;

	eeg_for_each(parent, &builder->kinship.by_start) {
		eeg_for_each_thread(row, builder, *parent) {
			const struct eeg_wait *wait =
				&builder->pending.items[builder->threads[*row]
								.in_flight];

			if (wait->kind != EEG_KIND_CHILD || !eeg_is_open(wait))
				continue;
			for (eeg_ref child = of[*parent].first_child; child;
			     child = of[child].next_sibling)
				if (asks_for(builder, wait, child))
					note_death(builder,
						   of[child].last_image,
						   of[*parent].end_ts);
		}
	}
}

void eeg_explain_by_child(struct eeg_builder *builder, struct eeg_wait *wait)
{
	const struct eeg_kin *of = builder->kinship.of;
	eeg_ref child = of[eeg_owner(builder, wait->thread)].first_child;
	bool is_reaping = wait->kind == EEG_KIND_CHILD;

	for (int i = 0; child && i < CHILDREN_TRIED_MAX;
	     i++, child = of[child].next_sibling) {
		eeg_ref image = of[child].last_image;

		if (of[child].start_ts > wait->end ||
		    (of[image].end_ts < wait->since &&
		     builder->lives->processes[image].is_reaped) ||
		    (builder->trace->processes.rows[image].ending ==
			     EEG_ENDING_EXIT &&
		     ((eeg_is_open(wait) && !wait->is_cut_short) ||
		      of[image].end_ts < wait->since)) ||
		    (is_reaping && !asks_for(builder, wait, child)))
			continue;
		while ((!eeg_is_open(wait) || wait->is_cut_short) &&
		       of[image].previous_image &&
		       of[image].start_ts > wait->end)
			image = of[image].previous_image;
		eeg_await(builder, of[image].main_thread,
			  EEG_EDGE_AWAIT_PROCESS,
			  is_reaping ? EEG_BY_OBSERVED : EEG_BY_LIVING_CHILD);
	}
	if (builder->awaited.count > 1 && !is_reaping)
		builder->awaited.count = 0;
	wait->flags |= builder->awaited.count > 1 ? EEG_SEGMENT_ANY : 0;
}

static void explain_child(struct eeg_builder *builder, struct eeg_wait *wait)
{
	uint64_t call = eeg_call_at(builder, wait->site);
	bool is_named = call != EEG_CALL_system && call != EEG_CALL_pclose;
	eeg_ref process = eeg_owner(builder, wait->thread), child;
	const struct eeg_moment *ending =
		is_named ? eeg_ending_of(
				   builder,
				   eeg_kinship_find(&builder->kinship, process,
						    (uint64_t)wait->result,
						    wait->end)) :
			   &builder->lives->processes[process].child_ending;
	enum eeg_evidence_kind evidence =
		is_named ? EEG_BY_OBSERVED : EEG_BY_LATEST_SIGNAL;

	child = eeg_owner(builder, ending->thread);
	if (!child || builder->lives->processes[child].is_reaped)
		return;
	/* A process takes a while to go after its last record. */
	if (!eeg_explain_by_ending(builder, wait, ending, evidence) &&
	    wait->end - wait->ts >= EEG_UNBLOCKED_NS) {
		wait->waker = *ending;
		wait->evidence = evidence;
	}
	builder->lives->processes[child].is_reaped = true;
	wait->was_ready = !wait->waker.thread;
	wait->ready = *ending;
}

static void explain_join(struct eeg_builder *builder, struct eeg_wait *wait)
{
	eeg_ref target = eeg_thread_with_handle(
		builder, eeg_owner(builder, wait->thread), wait->subject);
	struct eeg_thread_state *thread = &builder->threads[target];

	if (!target || wait->result)
		return;
	if (eeg_is_open(wait)) {
		eeg_await(builder, target, EEG_EDGE_AWAIT, EEG_BY_OBSERVED);
		return;
	}
	/* One that was cancelled says nothing of its end. */
	if (!thread->has_ended && thread->last.thread) {
		wait->waker = thread->last;
		wait->outlived = true;
		thread->last.ts = wait->end;
	} else {
		wait->was_ready =
			!eeg_offer_waker(wait, &thread->last, EEG_BY_OBSERVED);
		wait->ready = thread->last;
	}
	thread->has_ended = thread->was_joined = true;
}

void eeg_lives_explain(struct eeg_builder *builder, struct eeg_wait *wait)
{
	uint64_t call = eeg_call_at(builder, wait->site);

	if (wait->kind == EEG_KIND_JOIN)
		explain_join(builder, wait);
	else if (wait->kind == EEG_KIND_CHILD && wait->result >= 0)
		(eeg_is_open(wait) ? eeg_explain_by_child :
				     explain_child)(builder, wait);
	else if (eeg_call_is(call, EEG_IS_SIGNAL_WAIT) && wait->result >= 0)
		eeg_explain_by_signal(builder, wait);
	else if (call == EEG_CALL_blocked && !eeg_is_open(wait))
		eeg_offer_waker(wait, &builder->threads[wait->thread].woken_by,
				EEG_BY_OBSERVED);
}

void eeg_lives_free(struct eeg_lives_state *lives)
{
	eeg_map_free(&lives->by_serial);
	eeg_map_free(&lives->by_handle);
	eeg_map_free(&lives->by_tid);
	free(lives->processes);
	free(lives);
}
