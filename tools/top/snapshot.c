/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/top/snapshot.h"

#include <string.h>

#include "tools/graph/build.h"
#include "tools/render/words.h"

static const struct eeg_selection everything;

static void forget_look(struct eeg_snapshot *snapshot)
{
	eeg_summary_free(&snapshot->summary);
	eeg_profile_free(&snapshot->profile);
	eeg_locks_free(&snapshot->locks);
	eeg_stuck_free(&snapshot->stuck);
	eeg_diagnostics_free(&snapshot->diagnostics);
	snapshot->locks = (struct eeg_locks){ 0 };
	snapshot->totals.count = 0;
}

/* Most of the others are about matching and merging, or go without saying. */
static bool is_worth_saying(const struct eeg_diagnostic *lack)
{
	static const char *const kinds[] = { "paused", "disabled", "delayed",
					     "unhooked_io" };

	for (size_t i = 0; i < EEG_COUNT_OF(kinds); i++)
		if (!strcmp(lack->kind, kinds[i]))
			return true;
	return lack->serious;
}

static void finish(struct eeg_snapshot *snapshot)
{
	eeg_diagnostics all =
		eeg_find_quick_diagnostics(snapshot->trace, &everything);

	snapshot->profile = eeg_profile_of(snapshot->trace, &snapshot->summary);
	eeg_find_locks(&snapshot->locks, snapshot->trace, &everything);
	eeg_find_stuck(&snapshot->stuck, snapshot->trace, &everything);
	eeg_for_each(lack, &all) {
		if (is_worth_saying(lack))
			eeg_list_add(&snapshot->diagnostics, *lack);
		else
			free(lack->text);
	}
	eeg_list_free(&all);
}

static struct eeg_call_total *total_named(eeg_call_totals *totals,
					  const char *name)
{
	eeg_for_each(total, totals)
		if (!strcmp(total->name, name))
			return total;
	eeg_list_add(totals,
		     (struct eeg_call_total){ .name = eeg_format("%s", name) });
	return eeg_list_last(totals);
}

static int compare_totals(const void *left, const void *right)
{
	const struct eeg_call_total *a = left, *b = right;

	return a->total_ns != b->total_ns ?
		       EEG_ORDER(b->total_ns, a->total_ns) :
		       EEG_ORDER(b->count, a->count);
}

/* A call in flight will come again, unless its process has ended. */
static void add_up(struct eeg_snapshot *snapshot)
{
	eeg_for_each(total, &snapshot->finished)
		total->unfinished = total->unfinished_ns = 0;
	eeg_for_each(call, &snapshot->summary.process_calls) {
		struct eeg_call_total *total =
			total_named(&snapshot->finished, call->name);
		bool goes_on = !eeg_follower_has_done_with(snapshot->follower,
							   call->process);

		total->count += call->count - (goes_on ? call->unfinished : 0);
		total->total_ns +=
			call->total_ns - (goes_on ? call->unfinished_ns : 0);
		total->folded += call->folded;
		total->unfinished += goes_on ? call->unfinished : 0;
		total->unfinished_ns += goes_on ? call->unfinished_ns : 0;
	}
	eeg_for_each(total, &snapshot->finished)
		if (total->count + total->unfinished)
			eeg_list_add(
				&snapshot->totals,
				(struct eeg_call_total){
					.name = total->name,
					.count = total->count +
						 total->unfinished,
					.folded = total->folded,
					.total_ns = total->total_ns +
						    total->unfinished_ns });
	eeg_list_sort(&snapshot->totals, compare_totals);
}

static void add_lack(struct eeg_snapshot *snapshot, const char *kind,
		     char *text)
{
	eeg_list_add(&snapshot->diagnostics,
		     (struct eeg_diagnostic){ kind, text, true });
}

static void add_live_diagnostics(struct eeg_snapshot *snapshot,
				 const struct eeg_follower *follower)
{
	if (follower->missed_blocks)
		add_lack(snapshot, "missed",
			 eeg_format("%s overwritten or damaged before being "
				    "read, so counts are too low.",
				    eeg_plural_words(follower->missed_blocks,
						     "block of calls was",
						     "blocks of calls were")
					    .text));
	if (follower->has_overflowed && follower->from_ts)
		add_lack(snapshot, "contention",
			 eeg_format("There is too much contention to follow, "
				    "so the figures for locks cover only a "
				    "part of it."));
	if (follower->has_strangers)
		add_lack(snapshot, "elsewhere",
			 eeg_format("Some processes run on another machine or "
				    "in a container, so their figures lag and "
				    "their state is unknown. Follow them as "
				    "MACHINE:FOLDER."));
}

struct look {
	struct eeg_summariser *summariser;
	struct eeg_recent *recent;
};

static void take_event(void *context, const struct eeg_event *event)
{
	static const eeg_links none;
	const struct look *look = context;

	eeg_summariser_add(look->summariser, event, &none);
	eeg_recent_take(look->recent, event);
}

static void take_fold(void *look, const struct eeg_fold *fold)
{
	eeg_summariser_fold(((struct look *)look)->summariser, fold);
}

void eeg_snapshot_of_news(struct eeg_snapshot *snapshot,
			  struct eeg_follower *follower)
{
	struct eeg_summariser *summariser;
	eeg_events recalled;

	forget_look(snapshot);
	eeg_follower_begin(follower);
	snapshot->follower = follower;
	snapshot->trace = &follower->trace;
	snapshot->window = (struct eeg_selection){ .from_ns = follower->from_ts,
						   .to_ns = follower->to_ts };
	snapshot->interval_ns = follower->to_ts - follower->from_ts;
	summariser = eeg_summariser_new(&snapshot->summary, snapshot->trace,
					&snapshot->window);
	eeg_recent_begin(&snapshot->recent, follower);
	eeg_follower_read(follower, &(struct eeg_live_sink){
					    take_event, take_fold,
					    &(struct look){ summariser,
							    &snapshot->recent },
					    NULL });
	eeg_summariser_finish(summariser);
	add_up(snapshot);
	recalled = eeg_follower_recall(follower);
	eeg_recent_end(&snapshot->recent, follower);
	eeg_build_graph_over(snapshot->trace, &recalled);
	eeg_list_free(&recalled);
	finish(snapshot);
	add_live_diagnostics(snapshot, follower);
}

void eeg_snapshot_of_trace(struct eeg_snapshot *snapshot,
			   struct eeg_trace *trace)
{
	forget_look(snapshot);
	snapshot->follower = NULL;
	snapshot->trace = trace;
	snapshot->interval_ns = EEG_MAX(eeg_overview(trace)->end_ns -
						eeg_overview(trace)->origin_ns,
					1);
	eeg_summarise(&snapshot->summary, trace, &everything, NULL);
	eeg_for_each(call, &snapshot->summary.calls)
		eeg_list_add(&snapshot->totals, *call);
	eeg_recent_of_trace(&snapshot->recent, trace);
	finish(snapshot);
}

void eeg_snapshot_free(struct eeg_snapshot *snapshot)
{
	forget_look(snapshot);
	eeg_for_each(total, &snapshot->finished)
		free((char *)total->name);
	eeg_list_free(&snapshot->finished);
	eeg_list_free(&snapshot->totals);
	eeg_recent_free(&snapshot->recent);
}
