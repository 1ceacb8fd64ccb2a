/* SPDX-License-Identifier: Apache-2.0 */
/* Waits for threads, children and signals, and the kernel's own wake-ups. */
#include "tools/trace/wake/state.h"

/* A child that was killed, or left by _exit(), may have outlived its last
 * record. */
#define REAPING_NS 100000
#define CHILDREN_TRIED_MAX 4096

struct process_state {
	struct eeg_moment ending;
	struct eeg_moment signal;	/* the latest that was sent to it */
	struct eeg_moment child_ending; /* likewise */
	bool is_reaped;
};

struct eeg_lives {
	struct process_state *processes;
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

struct eeg_lives *eeg_lives_new(const struct eeg_trace *trace)
{
	struct eeg_lives *lives = eeg_alloc(1, sizeof(*lives));

	lives->processes =
		eeg_alloc(trace->processes.count, sizeof(*lives->processes));
	eeg_for_each_row(thread, &trace->threads) {
		eeg_ref row = eeg_row_number(&trace->threads, thread);

		eeg_map_put(&lives->by_serial,
			    eeg_pair_key(thread->process, thread->serial), row);
		eeg_map_put(&lives->by_handle,
			    eeg_pair_key(thread->process, thread->handle), row);
		eeg_map_put(&lives->by_tid,
			    tid_key(trace, thread->process, thread->tid), row);
	}
	return lives;
}

eeg_ref eeg_thread_with_tid(const struct eeg_wake_linker *linker,
			    eeg_ref process, uint64_t tid)
{
	return tid ? eeg_map_get(&linker->lives->by_tid,
				 tid_key(linker->trace, process, tid)) :
		     0;
}

eeg_ref eeg_thread_with_handle(const struct eeg_wake_linker *linker,
			       eeg_ref process, uint64_t handle)
{
	return eeg_map_get(&linker->lives->by_handle,
			   eeg_pair_key(process, handle));
}

const struct eeg_moment *eeg_ending_of(const struct eeg_wake_linker *linker,
				       eeg_ref process)
{
	return &linker->lives->processes[linker->kinship.of[process].last_image]
			.ending;
}

/* Handles and tids are used again, so each goes to the thread that started
 * last. */
static void take_start(struct eeg_wake_linker *linker,
		       const struct eeg_event *event)
{
	const struct eeg_thread *thread =
		&linker->trace->threads.rows[event->thread];
	struct eeg_lives *lives = linker->lives;

	eeg_map_put(&lives->by_handle,
		    eeg_pair_key(thread->process, thread->handle),
		    event->thread);
	eeg_map_put(&lives->by_tid,
		    tid_key(linker->trace, thread->process, thread->tid),
		    event->thread);
}

static void take_ending(struct eeg_wake_linker *linker, eeg_ref process,
			const struct eeg_moment *now)
{
	eeg_ref parent = eeg_kinship_find(
		&linker->kinship, process,
		linker->trace->processes.rows[process].parent_pid, now->ts);

	linker->lives->processes[process].ending = *now;
	if (parent)
		linker->lives->processes[parent].child_ending = *now;
}

static void take_life(struct eeg_wake_linker *linker,
		      const struct eeg_event *event,
		      const struct eeg_moment *now)
{
	struct eeg_thread_state *thread = &linker->threads[event->thread];
	uint64_t call = eeg_call_at(linker, event->site);
	eeg_ref process = eeg_owner(linker, event->thread), other;

	if (call == EEG_CALL_thread_start && thread->created_by.thread)
		eeg_add_wakeup(linker, &thread->created_by, now->id,
			       now->thread, now->ts);
	if (call == EEG_CALL_thread_end || call == EEG_CALL_pthread_exit)
		thread->has_ended = true;
	if (call == EEG_CALL_process_end)
		take_ending(linker, process, now);
	if (call != EEG_CALL_pthread_create || !event->extra)
		return;
	other = eeg_map_get(&linker->lives->by_serial,
			    eeg_pair_key(process, event->extra));
	if (other)
		linker->threads[other].created_by = *now;
}

void eeg_lives_feed(struct eeg_wake_linker *linker,
		    const struct eeg_event *event, const struct eeg_moment *now)
{
	struct eeg_thread_state *thread = &linker->threads[event->thread];
	eeg_ref process = eeg_owner(linker, event->thread), other;

	if (!thread->last.thread)
		take_start(linker, event);
	if (!thread->last.thread || (eeg_kind_is_shown(event->kind) &&
				     !eeg_kind_is_kernels(event->kind)))
		thread->last = *now;
	if (event->kind == EEG_KIND_LIFE || event->kind == EEG_KIND_THREAD) {
		take_life(linker, event, now);
	} else if (event->kind == EEG_KIND_SIGNAL && event->extra &&
		   !event->result) {
		other = eeg_kinship_find(&linker->kinship, process,
					 event->subject, now->ts);
		linker->lives->processes[other].signal = *now;
	} else if (event->kind == EEG_KIND_KERNEL_WAKE) {
		linker->threads[eeg_thread_with_tid(linker, process,
						    event->subject)]
			.woken_by = *now;
	}
}

void eeg_explain_by_signal(struct eeg_wake_linker *linker,
			   struct eeg_wait *wait)
{
	const struct process_state *process =
		&linker->lives->processes[eeg_owner(linker, wait->thread)];

	if (!wait->unfinished &&
	    (eeg_offer_waker(wait, &process->signal) ||
	     eeg_offer_waker(wait, &process->child_ending)))
		wait->fruitless = false;
}

void eeg_explain_by_child(struct eeg_wake_linker *linker, struct eeg_wait *wait)
{
	const struct eeg_kin *of = linker->kinship.of;
	eeg_ref child = of[eeg_owner(linker, wait->thread)].first_child,
		found = 0;

	for (int i = 0; child && i < CHILDREN_TRIED_MAX;
	     i++, child = of[child].next_sibling) {
		eeg_ref last = of[child].last_image;

		if (of[child].start_ts > wait->end ||
		    (of[last].end_ts < wait->since &&
		     linker->lives->processes[last].is_reaped))
			continue;
		if (found && wait->kind != EEG_KIND_CHILD)
			return;
		wait->is_guess = found || wait->kind != EEG_KIND_CHILD;
		found = found ? found : last;
	}
	while (of[found].previous_image && of[found].start_ts > wait->end)
		found = of[found].previous_image;
	wait->awaited = found ? of[found].main_thread : 0;
}

static void explain_child(struct eeg_wake_linker *linker, struct eeg_wait *wait)
{
	uint64_t call = eeg_call_at(linker, wait->site);
	eeg_ref process = eeg_owner(linker, wait->thread), child;
	const struct eeg_moment *ending =
		&linker->lives->processes[process].child_ending;

	if (wait->unfinished) {
		eeg_explain_by_child(linker, wait);
		return;
	}
	if (call != EEG_CALL_system && call != EEG_CALL_pclose)
		ending = eeg_ending_of(
			linker,
			eeg_kinship_find(&linker->kinship, process,
					 (uint64_t)wait->result, wait->end));
	child = eeg_owner(linker, ending->thread);
	if (!child || linker->lives->processes[child].is_reaped)
		return;
	linker->lives->processes[child].is_reaped = true;
	if (ending->ts >= wait->since || wait->end - wait->ts >= REAPING_NS)
		wait->waker = *ending;
	else
		wait->was_sent = true;
}

static void explain_join(struct eeg_wake_linker *linker, struct eeg_wait *wait)
{
	eeg_ref target = eeg_map_get(
		&linker->lives->by_handle,
		eeg_pair_key(eeg_owner(linker, wait->thread), wait->subject));
	struct eeg_thread_state *thread = &linker->threads[target];

	if (!target || wait->result)
		return;
	if (wait->unfinished) {
		wait->awaited = target;
		return;
	}
	/* One that was cancelled says nothing of its end. */
	if (!thread->has_ended && thread->last.thread)
		wait->waker = thread->last;
	else
		wait->was_sent = !eeg_offer_waker(wait, &thread->last);
	thread->has_ended = true;
}

void eeg_lives_explain(struct eeg_wake_linker *linker, struct eeg_wait *wait)
{
	uint64_t call = eeg_call_at(linker, wait->site);

	if (wait->kind == EEG_KIND_JOIN)
		explain_join(linker, wait);
	else if (wait->kind == EEG_KIND_CHILD && wait->result >= 0)
		explain_child(linker, wait);
	else if (call >= EEG_CALL_sigwait && call <= EEG_CALL_sigtimedwait &&
		 wait->result >= 0)
		eeg_explain_by_signal(linker, wait);
	else if (call == EEG_CALL_blocked && !wait->unfinished)
		eeg_offer_waker(wait, &linker->threads[wait->thread].woken_by);
}

void eeg_lives_free(struct eeg_lives *lives)
{
	eeg_map_free(&lives->by_serial);
	eeg_map_free(&lives->by_handle);
	eeg_map_free(&lives->by_tid);
	free(lives->processes);
	free(lives);
}
