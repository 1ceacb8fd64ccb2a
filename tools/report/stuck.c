/* SPDX-License-Identifier: Apache-2.0 */
/* The stuck section. */
#include <inttypes.h>

#include "format/checksum.h"
#include "tools/analysis/locks.h"
#include "tools/analysis/stacks.h"
#include "tools/analysis/stuck.h"
#include "tools/render/words.h"
#include "tools/report/parts.h"

/* How much is shown without --all. */
enum {
	CYCLES = 3,
	COLLECTIVES = 2,
	CULPRITS = 3,
	GROUPS = 12,
	FRAMES = 6,
};

/* Threads at one site that wait for the same, in any processes. */
struct group {
	const struct eeg_stuck_thread *first;
	uint64_t count;
	bool spans_processes;
};

static void put_thread(const struct eeg_report *report,
		       const struct eeg_stuck_thread *thread,
		       const char *others)
{
	struct eeg_trace *trace = report->trace;
	char *who = eeg_thread_words(trace, thread->thread, thread->end_ts),
	     *where = eeg_stuck_words(trace, thread),
	     *object = eeg_object_words(trace, &thread->wait);
	char *awaited = thread->awaited ?
				eeg_thread_words(trace, thread->awaited->thread,
						 thread->end_ts) :
				NULL;
	char *on = eeg_format_if(object, ", on %s", object);
	char *whom =
		(thread->wait.flags & EEG_SEGMENT_INHERITED) &&
				!thread->wait.channel ?
			eeg_format(", which another thread held at the fork") :
			eeg_format_if(awaited,
				      thread->is_guess ? ", probably for %s" :
				      thread->wait.resource ? ", held by %s" :
							      ", for %s",
				      awaited);
	char *since = eeg_format_if(thread->ns && !thread->has_ended,
				    " (at least %s)",
				    eeg_duration_words(thread->ns).text);

	putchar('\n');
	eeg_put_line("  ", eeg_format("%s%s: %s%s%s%s.", who, others, where,
				      since, on, whom));
	eeg_put_frames(report, trace->sites.rows[thread->site].stack, FRAMES);
	free(who);
	free(where);
	free(object);
	free(awaited);
	free(on);
	free(whom);
	free(since);
}

static void put_groups(const struct eeg_report *report,
		       const struct eeg_stuck *stuck, size_t culprits_shown)
{
	const struct eeg_trace *trace = report->trace;
	EEG_LIST(struct group) groups = { 0 };
	struct eeg_map indexes = { 0 };
	size_t shown, culprits = 0;

	eeg_for_each(each, &stuck->threads) {
		const struct eeg_stuck_thread *thread = *each;
		uint64_t words[] = {
			thread->site, thread->is_in_call, thread->has_ended,
			thread->awaited ? thread->awaited->site + 1 : 0,
			thread->wait.resource
		};
		uint64_t key = eeg_checksum(words, sizeof(words));
		struct group *group;

		if (culprits < culprits_shown &&
		    thread == stuck->culprits.items[culprits]) {
			culprits++;
			continue;
		}
		if (thread->is_in_cycle)
			continue;
		group = eeg_list_entry(&groups, &indexes, key,
				       (struct group){ .first = thread });
		group->count++;
		group->spans_processes |=
			eeg_process_of(trace, thread->thread) !=
			eeg_process_of(trace, group->first->thread);
	}
	shown = eeg_shown(report, groups.count, GROUPS);
	if (shown)
		puts(stuck->cycles.count || culprits_shown ?
			     "\nThe other threads" :
			     "\nThreads");
	for (size_t i = 0; groups.items && i < shown; i++) {
		const struct group *group = &groups.items[i];
		char *others = eeg_format_if(
			group->count > 1, " and %" PRIu64 " more%s",
			group->count - 1,
			group->spans_processes ? " in several processes" : "");

		put_thread(report, group->first, others);
		free(others);
	}
	eeg_put_rest(2, groups.count - shown, "more group", "more groups");
	eeg_list_free(&groups);
	eeg_map_free(&indexes);
}

static void put_text(const struct eeg_report *report,
		     const struct eeg_stuck *stuck)
{
	size_t cycles = eeg_shown(report, stuck->cycles.count, CYCLES),
	       culprits = eeg_shown(report, stuck->culprits.count, CULPRITS);
	size_t collectives =
		eeg_shown(report, stuck->absences.count, COLLECTIVES);
	uint64_t blocked = 0;

	eeg_for_each(thread, &stuck->threads)
		blocked += (*thread)->is_in_call;
	if (stuck->threads.count)
		printf("%s in a call when the %s.\n",
		       eeg_plural_words(blocked, "thread was", "threads were")
			       .text,
		       stuck->interrupted_ts	? "job was interrupted" :
		       report->selection->to_ns ? "window ended" :
						  "trace ended");
	else
		puts("No thread is stuck: every process has ended, none of "
		     "them in a wait.");
	for (size_t i = 0; i < collectives; i++) {
		putchar('\n');
		eeg_put_line("", eeg_absence_words(stuck,
						   &stuck->absences.items[i]));
	}
	eeg_put_rest(0, stuck->absences.count - collectives, "more collective",
		     "more collectives");
	for (size_t i = 0; i < cycles; i++) {
		printf("\n%s of %s\n",
		       eeg_cycle_is_presumed(&stuck->cycles.items[i]) ?
			       "Probable deadlock" :
			       "Deadlock",
		       eeg_plural_words(stuck->cycles.items[i].count, "thread",
					"threads")
			       .text);
		eeg_for_each(thread, &stuck->cycles.items[i])
			put_thread(report, *thread, "");
	}
	eeg_put_rest(2, stuck->cycles.count - cycles, "more deadlock",
		     "more deadlocks");
	for (size_t i = 0; i < culprits; i++) {
		printf("\n%s waiting on this one\n",
		       eeg_plural_words(stuck->culprits.items[i]->sure_waiters,
					"thread is", "threads are")
			       .text);
		put_thread(report, stuck->culprits.items[i], "");
	}
	put_groups(report, stuck, culprits);
}

bool eeg_report_stuck(const struct eeg_report *report)
{
	struct eeg_stuck stuck;

	eeg_find_stuck(&stuck, report->trace, report->selection);
	if (report->json) {
		eeg_begin_json(report);
		eeg_put_stuck_json(report->json, report->trace, &stuck);
	} else {
		put_text(report, &stuck);
	}
	eeg_end_section(report);
	eeg_stuck_free(&stuck);
	return true;
}
