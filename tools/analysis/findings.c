/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/analysis/findings.h"

#include <string.h>

#include "format/checksum.h"
#include "format/process_file.h"
#include "tools/analysis/stacks.h"
#include "tools/analysis/words.h"

#define CAUSES_MAX 3
#define CAUSES_WORDED 256
/* Smaller shares of the run are not worth a sentence. */
#define SHARE_DIVISOR 10
/* A live job's threads wait for each other all the time. */
#define HUNG_NS 1000000000

struct inquiry {
	struct eeg_findings *findings;
	struct eeg_trace *trace;
	struct eeg_inquiry wishes;
	struct eeg_history *history;
	struct eeg_locks locks;
	struct eeg_stuck stuck;
};

static void add(struct inquiry *inquiry, const char *section,
		struct eeg_episode example, char *text)
{
	eeg_list_add(&inquiry->findings->all,
		     (struct eeg_finding){ section, text, example });
}

static bool tell_of_absence(struct inquiry *inquiry)
{
	eeg_for_each(absence, &inquiry->stuck.roll.absences) {
		const struct eeg_member *first = absence->waiting.items;
		int64_t ns =
			inquiry->stuck.by_row[first->arrival.thread].end_ts -
			first->arrival.ts;

		if (!absence->missing.count ||
		    (ns < HUNG_NS &&
		     inquiry->trace->processes.rows[first->process].ending ==
			     EEG_ENDING_STILL_RUNNING))
			continue;
		add(inquiry, "stuck",
		    (struct eeg_episode){ first->arrival.thread,
					  first->arrival.ts, ns },
		    eeg_absence_words(&inquiry->stuck, absence));
		return true;
	}
	return false;
}

static void tell_of_hang(struct inquiry *inquiry)
{
	const struct eeg_stuck *stuck = &inquiry->stuck;
	const struct eeg_stuck_thread *worst =
		stuck->cycles.count   ? stuck->cycles.items->items[0] :
		stuck->culprits.count ? stuck->culprits.items[0] :
					NULL;
	struct eeg_episode example;
	char *who, *where;

	if (!worst ||
	    (!worst->is_in_cycle && worst->longest_wait_ns < HUNG_NS &&
	     eeg_process_of(inquiry->trace, worst->thread)->ending ==
		     EEG_ENDING_STILL_RUNNING))
		return;
	example.thread = worst->thread;
	example.dur = EEG_MAX(worst->ns, worst->longest_wait_ns);
	example.ts = worst->end_ts - example.dur;
	who = eeg_thread_words(inquiry->trace, worst->thread);
	where = eeg_stuck_words(inquiry->trace, worst);
	if (worst->is_in_cycle)
		add(inquiry, "stuck", example,
		    eeg_format("%s deadlocked; %s is %s.",
			       eeg_plural_words(stuck->cycles.items->count,
						"thread is", "threads are")
				       .text,
			       who, where));
	else
		add(inquiry, "stuck", example,
		    eeg_format("At the end, %s waiting on %s, which was %s.",
			       eeg_plural_words(worst->sure_waiters,
						"thread was", "threads were")
				       .text,
			       who, where));
	free(who);
	free(where);
}

/* The causes that one sentence would tell of. */
struct share {
	const struct eeg_cause *first;
	int64_t ns;
	int64_t uncertain_ns;
};

typedef EEG_LIST(struct share) shares;

static int compare_shares(const void *left, const void *right)
{
	const struct share *a = left, *b = right;

	return a->ns != b->ns ? EEG_ORDER(b->ns, a->ns) :
				EEG_ORDER(a->first, b->first);
}

static uint64_t sentence_key(const struct eeg_trace *trace,
			     const struct eeg_cause *cause)
{
	char *words = eeg_cause_words(trace, cause);
	uint64_t key =
		eeg_checksum_more(trace->threads.rows[cause->thread].process,
				  words, strlen(words));

	free(words);
	return key;
}

static uint64_t program_key(const struct eeg_trace *trace,
			    const struct eeg_cause *cause)
{
	return eeg_process_of(trace, cause->thread)->name * EEG_STATES +
	       cause->state;
}

static shares share_out(const struct inquiry *inquiry,
			uint64_t (*key_of)(const struct eeg_trace *,
					   const struct eeg_cause *),
			size_t limit)
{
	const struct eeg_path *path = &inquiry->findings->path;
	struct eeg_map indexes = { 0 };
	shares all = { 0 };

	for (size_t i = 0; i < path->causes.count; i++) {
		const struct eeg_cause *cause = &path->causes.items[i];
		bool is_ours = cause->state == EEG_STATE_RECORDER;
		struct share *share;

		if (i >= limit && !is_ours)
			continue;
		/* The recorder is one cause, in however many processes. */
		share = eeg_list_entry(&all, &indexes,
				       is_ours ? UINT64_MAX :
						 key_of(inquiry->trace, cause),
				       (struct share){ .first = cause });
		share->ns += cause->ns;
		share->uncertain_ns += cause->uncertain_ns;
	}
	eeg_map_free(&indexes);
	eeg_list_sort(&all, compare_shares);
	return all;
}

static double percent_of_run(const struct inquiry *inquiry,
			     const struct share *share)
{
	return 100 * (double)share->ns /
	       (double)inquiry->findings->path.path_ns;
}

static void tell_of_share(struct inquiry *inquiry, const struct share *share)
{
	const struct eeg_trace *trace = inquiry->trace;
	char *who = eeg_process_words(
		     trace, eeg_process_of(trace, share->first->thread)),
	     *what = eeg_cause_words(trace, share->first);
	char *doubt =
		eeg_format_if(share->uncertain_ns > share->ns / SHARE_DIVISOR &&
				      share->first->state != EEG_STATE_UNKNOWN,
			      "; %s of that is uncertain",
			      eeg_duration_words(share->uncertain_ns).text);

	add(inquiry, "path", share->first->longest,
	    eeg_format("%.0f%% of the run (%s) waited on %s, %s%s.",
		       percent_of_run(inquiry, share),
		       eeg_duration_words(share->ns).text, who, what, doubt));
	free(who);
	free(what);
	free(doubt);
}

static void tell_of_recorder(struct inquiry *inquiry, const struct share *share)
{
	static const char *const doings[] = {
		[EEG_OVERHEAD_LEARNING] = "unwinding new stacks",
		[EEG_OVERHEAD_STARTING] =
			"starting in each process, and taking in libraries",
		[EEG_OVERHEAD_WRITING] =
			"writing, or waiting for the trace's disk",
	};
	int64_t ns[EEG_COUNT_OF(doings)] = { 0 };
	size_t most = 0;

	eeg_for_each_row(overhead, &inquiry->trace->overheads)
		ns[overhead->cause % EEG_COUNT_OF(doings)] +=
			overhead->to_ns - overhead->from_ns;
	for (size_t i = 1; i < EEG_COUNT_OF(doings); i++)
		most = ns[i] > ns[most] ? i : most;
	add(inquiry, "path", share->first->longest,
	    eeg_format(
		    "%.0f%% of the run (%s) went to EEG's own recorder and not "
		    "to the program, mostly %s.",
		    percent_of_run(inquiry, share),
		    eeg_duration_words(share->ns).text, doings[most]));
}

static void tell_of_path(struct inquiry *inquiry)
{
	shares places = share_out(inquiry, sentence_key, CAUSES_WORDED),
	       programs = share_out(inquiry, program_key, SIZE_MAX);
	int64_t least_ns = inquiry->findings->path.path_ns / SHARE_DIVISOR;
	const struct share *most = NULL;
	size_t told = 0;

	eeg_for_each(share, &programs)
		if (!most && share->first->state != EEG_STATE_RECORDER)
			most = share;
	eeg_for_each(share, &places) {
		if (share->ns < least_ns)
			break;
		if (share->first->state == EEG_STATE_RECORDER)
			tell_of_recorder(inquiry, share);
		else if (told++ < CAUSES_MAX)
			tell_of_share(inquiry, share);
	}
	if (!told && most)
		add(inquiry, "path", most->first->longest,
		    eeg_format("%.0f%% of the run waited on %s, %s in many "
			       "places.",
			       percent_of_run(inquiry, most),
			       eeg_string(inquiry->trace,
					  eeg_process_of(inquiry->trace,
							 most->first->thread)
						  ->name),
			       eeg_state_words(most->first->state)));
	eeg_list_free(&places);
	eeg_list_free(&programs);
}

static void tell_of_lock(struct inquiry *inquiry)
{
	const struct eeg_lock *lock =
		inquiry->locks.all.count ? inquiry->locks.all.items : NULL;
	struct eeg_trace *trace = inquiry->trace;
	char *name, *place;

	if (!lock ||
	    lock->wait_ns <= inquiry->findings->path.path_ns / SHARE_DIVISOR)
		return;
	name = eeg_lock_words(trace, lock->process, lock->address,
			      lock->made_at);
	place = lock->holders.count ?
			eeg_stack_words(
				trace,
				trace->sites.rows[lock->holders.items->site]
					.stack) :
			NULL;
	add(inquiry, "locks",
	    (struct eeg_episode){ lock->max_wait_thread, lock->max_wait_ts,
				  lock->max_wait_ns },
	    eeg_format(place ? "Threads waited %s in all for the lock %s, "
			       "mostly while %s held it." :
			       "Threads waited %s in all for the lock %s.",
		       eeg_duration_words(lock->wait_ns).text, name, place));
	free(name);
	free(place);
}

static void observe(void *context, const struct eeg_reader *reader,
		    const struct eeg_event *event)
{
	struct inquiry *inquiry = context;

	if (inquiry->wishes.observe)
		inquiry->wishes.observe(inquiry->wishes.context, reader, event);
	eeg_locks_add(&inquiry->locks, inquiry->trace, reader);
	if (!inquiry->history)
		return;
	eeg_history_add(inquiry->history, reader, event);
	eeg_stuck_add(&inquiry->stuck, reader, event);
}

void eeg_investigate(struct eeg_findings *findings, struct eeg_summary *summary,
		     struct eeg_trace *trace,
		     const struct eeg_selection *selection,
		     struct eeg_inquiry wishes)
{
	struct inquiry inquiry = { .findings = findings,
				   .trace = trace,
				   .wishes = wishes };
	bool walked;

	*findings = (struct eeg_findings){ 0 };
	if (eeg_selection_is_all(selection)) {
		inquiry.history =
			eeg_history_new(trace, selection, wishes.path);
		eeg_stuck_init(&inquiry.stuck, trace, selection);
	}
	eeg_summarise(summary, trace, selection, observe, &inquiry);
	eeg_locks_finish(&inquiry.locks, trace);
	if (inquiry.history) {
		walked = eeg_walk_history(&findings->path, inquiry.history);
		eeg_stuck_finish(&inquiry.stuck);
	} else {
		walked = eeg_find_path(&findings->path, trace, selection,
				       wishes.path);
		/* Waits that a window's end cuts through are no hang. */
		if (!selection->to_ns)
			eeg_find_stuck(&inquiry.stuck, trace, selection);
	}
	if (!tell_of_absence(&inquiry))
		tell_of_hang(&inquiry);
	eeg_find_steps(&findings->steps, trace, selection);
	if (findings->steps.stragglers.count)
		add(&inquiry, "steps", findings->steps.stragglers.items->worst,
		    eeg_straggler_words(&findings->steps,
					findings->steps.stragglers.items));
	if (walked)
		tell_of_path(&inquiry);
	else
		eeg_add_note(trace, "%s, so there is no critical path",
			     trace->error);
	tell_of_lock(&inquiry);
	eeg_locks_free(&inquiry.locks);
	eeg_stuck_free(&inquiry.stuck);
}

void eeg_findings_free(struct eeg_findings *findings)
{
	eeg_for_each(finding, &findings->all)
		free(finding->text);
	eeg_list_free(&findings->all);
	eeg_path_free(&findings->path);
	eeg_steps_free(&findings->steps);
}
