/* SPDX-License-Identifier: Apache-2.0 */
/* The locks section. */
#include <inttypes.h>

#include "tools/analysis/locks.h"
#include "tools/render/words.h"
#include "tools/report/parts.h"

/* How much is shown without --all. */
enum {
	LOCKS = 5,
	OTHER_WAITS = 3,
	USERS = 2,
	FRAMES = 4,
};

static void put_users(const struct eeg_report *report,
		      const eeg_lock_users *users, bool holders)
{
	size_t shown = eeg_shown(report, users->count, USERS);

	for (size_t i = 0; i < shown; i++) {
		const struct eeg_lock_user *user = &users->items[i];
		char *who = eeg_thread_words(report->trace, user->thread,
					     INT64_MAX);
		char *blame =
			eeg_format_if(holders, ", and cost others %s",
				      eeg_duration_words(user->blamed_ns).text);

		eeg_put_line(
			"    ",
			eeg_format("%s took %s%s, the longest %s by %s%s%s",
				   eeg_plural_words(user->count,
						    holders ? "hold" : "wait",
						    holders ? "holds" : "waits")
					   .text,
				   user->is_lower_bound ? "at least " : "",
				   eeg_duration_words(user->total_ns).text,
				   eeg_duration_words(user->max_ns).text, who,
				   blame, user->site ? ":" : "."));
		free(blame);
		eeg_put_frames(report,
			       report->trace->sites.rows[user->site].stack,
			       FRAMES);
		free(who);
	}
	eeg_put_rest(4, users->count - shown,
		     holders ? "more holder" : "more waiter",
		     holders ? "more holders" : "more waiters");
}

static void put_lock(const struct eeg_report *report,
		     const struct eeg_lock *lock)
{
	char *name = eeg_lock_words(report->trace, lock->resource);
	char *process = eeg_process_words(
		report->trace,
		&report->trace->processes
			 .rows[report->trace->resources.rows[lock->resource]
				       .process]);
	char *failed = eeg_format_if(lock->time_outs + lock->unfinished,
				     ", of which %" PRIu64
				     " timed out and %" PRIu64 " never ended",
				     lock->time_outs, lock->unfinished);

	putchar('\n');
	eeg_put_line(
		"  ",
		eeg_format(
			"%s%s%s, in %s: %s in %s%s.",
			report->trace->resources.rows[lock->resource].channel ?
				"The lock " :
				"",
			name,
			report->trace->resources.rows[lock->resource]
					.is_inferred ?
				" (inferred to be a lock)" :
				"",
			process, eeg_duration_words(lock->wait_ns).text,
			eeg_plural_words(lock->waits, "wait", "waits").text,
			failed));
	put_users(report, &lock->holders, true);
	if (!lock->holders.count)
		puts("    No holder was recorded.");
	put_users(report, &lock->waiters, false);
	free(name);
	free(process);
	free(failed);
}

static void put_other_wait(const struct eeg_report *report,
			   const struct eeg_other_wait *wait)
{
	const struct eeg_trace *trace = report->trace;
	char *who = eeg_thread_words(trace, wait->waiter.thread, INT64_MAX),
	     *waker = eeg_thread_words(trace, wait->waker, INT64_MAX);

	putchar('\n');
	eeg_put_line(
		"  ",
		eeg_format("%s in %s at %s, the longest %s by %s:",
			   eeg_duration_words(wait->waiter.total_ns).text,
			   eeg_plural_words(wait->waiter.count, "wait", "waits")
				   .text,
			   eeg_site_name(trace, wait->waiter.site),
			   eeg_duration_words(wait->waiter.max_ns).text, who));
	eeg_put_frames(report, trace->sites.rows[wait->waiter.site].stack,
		       FRAMES);
	if (wait->waker) {
		eeg_put_line("    ", eeg_format("woken by %s:", waker));
		eeg_put_frames(report,
			       trace->sites.rows[wait->waker_site].stack,
			       FRAMES);
	}
	free(who);
	free(waker);
}

static void put_other_waits(const struct eeg_report *report,
			    const eeg_other_waits *waits)
{
	size_t shown = eeg_shown(report, waits->count, OTHER_WAITS);

	if (shown)
		puts("\nOther waits on conditions, semaphores and futexes, "
		     "idle workers' too");
	for (size_t i = 0; i < shown; i++)
		put_other_wait(report, &waits->items[i]);
	eeg_put_rest(2, waits->count - shown, "more place", "more places");
}

static void put_text(const struct eeg_report *report,
		     const struct eeg_locks *locks,
		     const eeg_other_waits *others)
{
	size_t shown = eeg_shown(report, locks->all.count, LOCKS);

	puts(shown	   ? "Locks, by the time that threads waited for them" :
	     others->count ? "No wait is known to have been for a lock." :
			     "No thread waited for a lock, condition, "
			     "semaphore or futex.");
	for (size_t i = 0; i < shown; i++)
		put_lock(report, &locks->all.items[i]);
	eeg_put_rest(2, locks->all.count - shown, "more lock", "more locks");
	put_other_waits(report, others);
}

bool eeg_report_locks(const struct eeg_report *report)
{
	eeg_other_waits others =
		eeg_find_other_waits(report->trace, report->selection);
	struct eeg_locks locks;

	eeg_find_locks(&locks, report->trace, report->selection);
	if (report->json) {
		eeg_begin_json(report);
		eeg_put_locks_json(report->json, report->trace, &locks,
				   &others);
	} else {
		put_text(report, &locks, &others);
	}
	eeg_end_section(report);
	eeg_locks_free(&locks);
	eeg_list_free(&others);
	return true;
}
