/* SPDX-License-Identifier: Apache-2.0 */
/* The locks section. */
#include <inttypes.h>

#include "tools/analysis/locks.h"
#include "tools/analysis/words.h"
#include "tools/report/parts.h"

/* How much is shown without --all. */
enum {
	LOCKS = 5,
	USERS = 2,
	FRAMES = 4,
};

static void put_users(const struct eeg_report *report,
		      const eeg_lock_users *users, bool holders)
{
	size_t shown = eeg_shown(report, users->count, USERS);

	for (size_t i = 0; i < shown; i++) {
		const struct eeg_lock_user *user = &users->items[i];
		char *who = eeg_thread_words(report->trace, user->thread);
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
	char *name = eeg_lock_words(report->trace, lock->process, lock->address,
				    lock->made_at);
	char *process = eeg_process_words(
		report->trace, &report->trace->processes.rows[lock->process]);
	char *failed = eeg_format_if(lock->time_outs + lock->unfinished,
				     ", of which %" PRIu64
				     " timed out and %" PRIu64 " never ended",
				     lock->time_outs, lock->unfinished);

	putchar('\n');
	eeg_put_line(
		"  ",
		eeg_format("%s, in %s: %s in %s%s.", name, process,
			   eeg_duration_words(lock->wait_ns).text,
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

static void put_text(const struct eeg_report *report,
		     const struct eeg_locks *locks)
{
	size_t shown = eeg_shown(report, locks->all.count, LOCKS);

	puts(shown ? "Locks, by the time that threads waited for them" :
		     "No thread waited for a mutex, rwlock or spin lock.");
	for (size_t i = 0; i < shown; i++)
		put_lock(report, &locks->all.items[i]);
	eeg_put_rest(2, locks->all.count - shown, "more lock", "more locks");
}

static void put_users_json(const struct eeg_trace *trace, const char *role,
			   const eeg_lock_users *users, bool holders)
{
	printf(",\"%ss\":[", role);
	for (size_t i = 0; i < users->count; i++) {
		const struct eeg_lock_user *user = &users->items[i];

		eeg_begin_with_thread(i, trace, user->thread);
		printf(",\"count\":%" PRIu64 ",\"total_ns\":%" PRId64
		       ",\"max_ns\":%" PRId64,
		       user->count, user->total_ns, user->max_ns);
		if (holders)
			printf(",\"wait_ns\":%" PRId64 ",\"is_lower_bound\":%s",
			       user->blamed_ns,
			       user->is_lower_bound ? "true" : "false");
		eeg_put_stack_field(trace, "stack",
				    trace->sites.rows[user->site].stack);
		putchar('}');
	}
	putchar(']');
	eeg_put_stack_field(
		trace, holders ? "holder_stack" : "waiter_stack",
		users->count ? trace->sites.rows[users->items->site].stack : 0);
}

static void put_json(struct eeg_trace *trace, const struct eeg_locks *locks)
{
	fputs("{\"locks\":[", stdout);
	for (size_t i = 0; i < locks->all.count; i++) {
		const struct eeg_lock *lock = &locks->all.items[i];
		char *name = eeg_lock_words(trace, lock->process, lock->address,
					    lock->made_at);

		eeg_begin_with_process(i, trace, lock->process);
		eeg_put_field(",", "name", name);
		printf(",\"object\":\"0x%" PRIx64 "\",\"wait_ns\":%" PRId64
		       ",\"max_wait_ns\":%" PRId64 ",\"waits\":%" PRIu64
		       ",\"time_outs\":%" PRIu64 ",\"unfinished\":%" PRIu64,
		       lock->address, lock->wait_ns, lock->max_wait_ns,
		       lock->waits, lock->time_outs, lock->unfinished);
		eeg_put_stack_field(trace, "creation_stack",
				    trace->sites.rows[lock->made_at].stack);
		put_users_json(trace, "waiter", &lock->waiters, false);
		put_users_json(trace, "holder", &lock->holders, true);
		putchar('}');
		free(name);
	}
	putchar(']');
}

bool eeg_report_locks(const struct eeg_report *report)
{
	struct eeg_locks locks;

	eeg_find_locks(&locks, report->trace, report->selection);
	if (report->json)
		put_json(report->trace, &locks);
	else
		put_text(report, &locks);
	eeg_end_section(report);
	eeg_locks_free(&locks);
	return true;
}
