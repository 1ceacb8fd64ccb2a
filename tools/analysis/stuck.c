/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/analysis/stuck.h"

#include "format/process_file.h"
#include "tools/analysis/locks.h"
#include "tools/analysis/stacks.h"
#include "tools/analysis/words.h"
#include "tools/trace/kinship.h"

#define HAND_OFFS_MAX 8

void eeg_stuck_init(struct eeg_stuck *stuck, const struct eeg_trace *trace,
		    const struct eeg_selection *selection)
{
	*stuck =
		(struct eeg_stuck){ .by_row = eeg_alloc(trace->threads.count,
							sizeof(*stuck->by_row)),
				    .roll.trace = trace,
				    .trace = trace,
				    .selection = selection };
}

static void add_event(struct eeg_stuck *stuck, const struct eeg_event *event)
{
	struct eeg_stuck_thread *thread = &stuck->by_row[event->thread];
	uint64_t call = stuck->trace->sites.rows[event->site].call;

	if (call == EEG_CALL_process_end ||
	    event->kind == EEG_KIND_DEVICE_WORK ||
	    !eeg_kind_is_shown(event->kind))
		return;
	thread->thread = event->thread;
	if (event->kind == EEG_KIND_SAMPLE && !thread->is_in_call)
		thread->site = event->site;
	if (eeg_kind_is_kernels(event->kind))
		return;
	thread->has_ended |=
		call == EEG_CALL_thread_end || call == EEG_CALL_pthread_exit;
	thread->site = call == EEG_CALL_thread_end ? thread->site : event->site;
	thread->is_in_call =
		event->unfinished &&
		(call == EEG_CALL_op || !eeg_kind_is_span(event->kind));
	/* Until the end, this is when that began. */
	thread->ns = event->ts + (event->unfinished ? 0 : event->dur);
	thread->was_waiting = event->is_wait && event->unfinished;
}

void eeg_stuck_add(struct eeg_stuck *stuck, const struct eeg_reader *reader,
		   const struct eeg_event *event)
{
	eeg_for_each(wait, eeg_reader_waits(reader)) {
		struct eeg_stuck_thread *thread = &stuck->by_row[wait->thread];

		/* The kernel's word is all that there is of a process without
		 * the library. */
		if (wait->unfinished &&
		    (wait->kind != EEG_KIND_OFF_CPU ||
		     (eeg_process_of(stuck->trace, wait->thread)->remarks &
		      EEG_REMARK_KERNEL_ONLY)))
			thread->wait = *wait;
	}
	eeg_roll_add(&stuck->roll, reader, event);
	if (event)
		add_event(stuck, event);
}

static void settle(struct eeg_stuck *stuck, const struct eeg_kinship *kinship,
		   eeg_ref row)
{
	struct eeg_stuck_thread *thread = &stuck->by_row[row];
	int64_t end =
		kinship->of[stuck->trace->threads.rows[row].process].end_ts;

	if (stuck->selection->to_ns)
		end = EEG_MIN(end, stuck->selection->to_ns);
	/* It was cancelled in that call, and joined. */
	thread->has_ended |= thread->was_waiting && !thread->wait.thread;
	thread->is_in_call &= !thread->has_ended;
	thread->end_ts = end;
	thread->ns = EEG_MAX(end - thread->ns, 0);
	if (!thread->wait.thread)
		return;
	thread->site = thread->wait.site;
	thread->is_in_call = true;
	thread->ns = thread->wait.end - thread->wait.since;
}

static void find_awaited(struct eeg_stuck *stuck,
			 struct eeg_stuck_thread *thread)
{
	eeg_ref row = thread->wait.awaited;

	thread->is_guess = thread->wait.is_guess;
	for (int i = 0;
	     row && thread->wait.channel && i < HAND_OFFS_MAX &&
	     eeg_has_passed_on(&stuck->by_row[row].wait, thread->thread);
	     i++) {
		row = stuck->by_row[row].wait.helper;
		thread->is_guess = true;
	}
	/* Whoever once signalled it, and has gone, will not do so again. */
	if (!row || (thread->is_guess && stuck->by_row[row].has_ended))
		return;
	thread->awaited = &stuck->by_row[row];
	thread->awaited->thread = row;
}

static bool is_of_interest(const struct eeg_stuck *stuck,
			   const struct eeg_kinship *kinship,
			   const struct eeg_stuck_thread *thread)
{
	const struct eeg_process *process =
		eeg_process_of(stuck->trace, thread->thread);
	const struct eeg_kin *kin =
		&kinship->of[stuck->trace->threads.rows[thread->thread]
				     .process];

	if (!thread->thread || thread->has_ended ||
	    !eeg_selects_process(stuck->selection, stuck->trace, process))
		return false;
	if (stuck->selection->to_ns && kin->end_ts >= stuck->selection->to_ns)
		return true;
	if (process->ending == EEG_ENDING_STILL_RUNNING)
		return true;
	/* A process that exits leaves idle threads behind. */
	return process->ending == EEG_ENDING_NONE ?
		       thread->is_in_call :
		       process->ending == EEG_ENDING_EXIT &&
			       thread->wait.kind == EEG_KIND_LOCK;
}

static void list_with_awaited(struct eeg_stuck *stuck,
			      struct eeg_stuck_thread *thread)
{
	for (; thread && !thread->is_listed; thread = thread->awaited) {
		thread->is_listed = true;
		eeg_list_add(&stuck->threads, thread);
		find_awaited(stuck, thread);
	}
}

static void add_cycle(struct eeg_stuck *stuck, struct eeg_stuck_thread *first)
{
	struct eeg_stuck_thread *thread = first;
	eeg_stuck_threads cycle = { 0 };
	bool is_sure = true;

	do {
		is_sure &= !thread->is_guess;
		thread->unserved = 0;
		eeg_list_add(&cycle, thread);
		thread = thread->awaited;
	} while (thread && thread != first);
	eeg_for_each(member, &cycle)
		(*member)->is_in_cycle = is_sure;
	if (is_sure) {
		eeg_list_add(&stuck->cycles, cycle);
		return;
	}
	/* A guess that closes a cycle is more likely wrong: that thread is
	 * where the trail ends. */
	eeg_for_each(member, &cycle)
		if ((*member)->is_guess && !(*member)->wait.channel)
			first = *member;
	while (!first->is_guess)
		first = first->awaited;
	first->awaited = NULL;
	eeg_list_free(&cycle);
}

/* Counts from the threads that no one awaits. What it cannot reach is in a
 * cycle. */
static void count_waiters(struct eeg_stuck *stuck)
{
	eeg_for_each(thread, &stuck->threads)
		(*thread)->waiters = (*thread)->sure_waiters =
			(*thread)->unserved = (*thread)->is_counted = 0;
	eeg_for_each(thread, &stuck->threads)
		if ((*thread)->awaited)
			(*thread)->awaited->unserved++;
	eeg_for_each(start, &stuck->threads) {
		for (struct eeg_stuck_thread *thread = *start, *next;
		     !thread->unserved && !thread->is_counted &&
		     thread->awaited;
		     thread = next) {
			next = thread->awaited;
			thread->is_counted = true;
			next->waiters += thread->waiters + 1;
			next->sure_waiters +=
				thread->is_guess && !thread->wait.channel ?
					0 :
					thread->sure_waiters + 1;
			next->longest_wait_ns =
				EEG_MAX(next->longest_wait_ns, thread->ns);
			next->unserved--;
		}
	}
}

static int compare_threads(const void *left, const void *right)
{
	const struct eeg_stuck_thread
		*a = *(struct eeg_stuck_thread *const *)left,
		*b = *(struct eeg_stuck_thread *const *)right;

	if (a->is_in_cycle != b->is_in_cycle)
		return EEG_ORDER(b->is_in_cycle, a->is_in_cycle);
	if (a->sure_waiters != b->sure_waiters)
		return EEG_ORDER(b->sure_waiters, a->sure_waiters);
	if (a->waiters != b->waiters)
		return EEG_ORDER(b->waiters, a->waiters);
	if (!a->awaited != !b->awaited)
		return EEG_ORDER(!a->awaited, !b->awaited);
	return a->ns != b->ns ? EEG_ORDER(b->ns, a->ns) :
				EEG_ORDER(a->thread, b->thread);
}

/* An asynchronous collective holds up whichever thread needs its result; we
 * take the main one. */
static void await_missing_ranks(struct eeg_stuck *stuck,
				const struct eeg_kinship *kinship)
{
	for (eeg_ref row = 0; row < stuck->trace->processes.count; row++)
		eeg_list_add(&stuck->main_threads,
			     kinship->of[row].main_thread);
	eeg_roll_finish(&stuck->roll, kinship);
	for (size_t i = stuck->roll.absences.count; i--;) {
		const struct eeg_absence *absence =
			&stuck->roll.absences.items[i];

		eeg_for_each(process, &absence->missing)
			eeg_main_thread_of(stuck, *process)->thread =
				stuck->main_threads.items[*process];
		eeg_for_each(member, &absence->waiting) {
			struct eeg_wait *wait =
				&stuck->by_row[member->arrival.thread].wait;

			if (!wait->meeting)
				wait = &eeg_main_thread_of(stuck,
							   member->process)
						->wait;
			if (absence->missing.count && wait->thread &&
			    wait->kind != EEG_KIND_SLEEP &&
			    wait->kind != EEG_KIND_LOCK) {
				wait->awaited =
					stuck->main_threads
						.items[*absence->missing.items];
				wait->is_guess = false;
			}
		}
	}
}

void eeg_stuck_finish(struct eeg_stuck *stuck)
{
	struct eeg_kinship kinship;

	eeg_kinship_init(&kinship, stuck->trace);
	for (eeg_ref row = 1; row < stuck->trace->threads.count; row++)
		settle(stuck, &kinship, row);
	await_missing_ranks(stuck, &kinship);
	for (eeg_ref row = 1; row < stuck->trace->threads.count; row++)
		if (is_of_interest(stuck, &kinship, &stuck->by_row[row]))
			list_with_awaited(stuck, &stuck->by_row[row]);
	eeg_kinship_free(&kinship);
	count_waiters(stuck);
	eeg_for_each(thread, &stuck->threads)
		if ((*thread)->unserved)
			add_cycle(stuck, *thread);
	count_waiters(stuck);
	eeg_list_sort(&stuck->threads, compare_threads);
	eeg_for_each(thread, &stuck->threads)
		if ((*thread)->sure_waiters && !(*thread)->awaited)
			eeg_list_add(&stuck->culprits, *thread);
}

void eeg_find_stuck(struct eeg_stuck *stuck, struct eeg_trace *trace,
		    const struct eeg_selection *selection)
{
	struct eeg_selection wide = { .to_ns = selection->to_ns };
	struct eeg_reader *reader = eeg_reader_new(trace, &wide);
	const struct eeg_event *event;

	eeg_stuck_init(stuck, trace, selection);
	do {
		event = eeg_reader_next(reader);
		eeg_stuck_add(stuck, reader, event);
	} while (event);
	eeg_reader_free(reader);
	eeg_stuck_finish(stuck);
}

char *eeg_stuck_words(const struct eeg_trace *trace,
		      const struct eeg_stuck_thread *thread)
{
	char *place = eeg_stack_words(trace,
				      trace->sites.rows[thread->site].stack),
	     *words;
	enum eeg_kind kind = eeg_site_call(trace, thread->site)->kind;
	const char *name = eeg_site_name(trace, thread->site);

	if (!place)
		words = eeg_format(thread->is_in_call ? "in %s" :
				   thread->has_ended  ? "gone" :
							"in no recorded call",
				   name);
	else if (thread->is_in_call)
		words = eeg_format("in %s, called from %s", name, place);
	else if (kind == EEG_KIND_SAMPLE || kind == EEG_KIND_LIFE)
		words = eeg_format(thread->has_ended ?
					   "gone, last seen in %s" :
					   "running, last seen in %s",
				   place);
	else
		words = eeg_format(
			thread->has_ended ?
				"gone since %s in %s" :
				"outside recorded calls since %s in %s",
			name, place);
	free(place);
	return words;
}

char *eeg_absence_words(const struct eeg_stuck *stuck,
			const struct eeg_absence *absence)
{
	const struct eeg_trace *trace = stuck->trace;
	struct eeg_words waiting = eeg_plural_words(absence->waiting.count,
						    "rank was", "ranks were");
	const char *name = eeg_site_name(trace, absence->site);
	char *who, *where, *others, *words;
	eeg_ref first;

	if (!absence->missing.count)
		return eeg_format("%s in %s at the end, and no traced rank had "
				  "yet to enter it.",
				  waiting.text, name);
	first = *absence->missing.items;
	who = eeg_rank_words(&stuck->roll, first);
	where = trace->processes.rows[first].ending == EEG_ENDING_EXIT ?
			eeg_format("gone, having exited") :
			eeg_stuck_words(trace,
					eeg_main_thread_of(stuck, first));
	others = eeg_format_if(
		absence->missing.count > 1, " Nor did %s.",
		eeg_plural_words(absence->missing.count - 1, "other", "others")
			.text);
	words = eeg_format(
		"%s waiting in %s for %s, which never entered it and was %s.%s",
		waiting.text, name, who, where, others);
	free(who);
	free(where);
	free(others);
	return words;
}

void eeg_stuck_free(struct eeg_stuck *stuck)
{
	eeg_for_each(cycle, &stuck->cycles)
		eeg_list_free(cycle);
	eeg_list_free(&stuck->cycles);
	eeg_list_free(&stuck->culprits);
	eeg_list_free(&stuck->threads);
	eeg_list_free(&stuck->main_threads);
	eeg_roll_free(&stuck->roll);
	free(stuck->by_row);
}

char *eeg_object_words(struct eeg_trace *trace, const struct eeg_wait *wait)
{
	char *name, *words;

	if (wait->kind != EEG_KIND_LOCK)
		return wait->channel ? eeg_channel_words(trace, wait->channel) :
				       NULL;
	name = eeg_lock_words(trace, trace->threads.rows[wait->thread].process,
			      wait->subject, wait->made_at);
	words = eeg_format("the lock %s", name);
	free(name);
	return words;
}
