/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/analysis/glance.h"

#include <string.h>

#include "tools/analysis/words.h"

static const struct eeg_selection everything;

static void forget_look(struct eeg_glance *glance)
{
	eeg_summary_free(&glance->summary);
	eeg_locks_free(&glance->locks);
	eeg_stuck_free(&glance->stuck);
	eeg_lacks_free(&glance->lacks);
	glance->locks = (struct eeg_locks){ 0 };
	glance->totals.count = 0;
}

static void observe(void *context, const struct eeg_reader *reader,
		    const struct eeg_event *event)
{
	struct eeg_glance *glance = context;

	eeg_locks_add(&glance->locks, glance->trace, reader);
	eeg_stuck_add(&glance->stuck, reader, event);
}

/* Most of the others are about matching and merging, or go without saying. */
static bool is_worth_saying(const struct eeg_lack *lack)
{
	static const char *const kinds[] = { "paused", "disabled", "delayed",
					     "unhooked_io" };

	for (size_t i = 0; i < EEG_COUNT_OF(kinds); i++)
		if (!strcmp(lack->kind, kinds[i]))
			return true;
	return lack->serious;
}

static void finish(struct eeg_glance *glance)
{
	eeg_lacks all = eeg_find_lacks(glance->trace, &everything, NULL);

	eeg_locks_finish(&glance->locks, glance->trace);
	eeg_stuck_finish(&glance->stuck);
	eeg_for_each(lack, &all) {
		if (is_worth_saying(lack))
			eeg_list_add(&glance->lacks, *lack);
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
static void add_up(struct eeg_glance *glance)
{
	eeg_for_each(total, &glance->finished)
		total->unfinished = total->unfinished_ns = 0;
	eeg_for_each(call, &glance->summary.process_calls) {
		struct eeg_call_total *total =
			total_named(&glance->finished, call->name);
		bool goes_on = !eeg_follower_has_done_with(glance->follower,
							   call->process);

		total->count += call->count - (goes_on ? call->unfinished : 0);
		total->total_ns +=
			call->total_ns - (goes_on ? call->unfinished_ns : 0);
		total->folded += call->folded;
		total->unfinished += goes_on ? call->unfinished : 0;
		total->unfinished_ns += goes_on ? call->unfinished_ns : 0;
	}
	eeg_for_each(total, &glance->finished)
		if (total->count + total->unfinished)
			eeg_list_add(
				&glance->totals,
				(struct eeg_call_total){
					.name = total->name,
					.count = total->count +
						 total->unfinished,
					.folded = total->folded,
					.total_ns = total->total_ns +
						    total->unfinished_ns });
	eeg_list_sort(&glance->totals, compare_totals);
}

static void add_lack(struct eeg_glance *glance, const char *kind, char *text)
{
	eeg_list_add(&glance->lacks, (struct eeg_lack){ kind, text, true });
}

static void add_live_lacks(struct eeg_glance *glance,
			   const struct eeg_follower *follower)
{
	if (follower->missed_blocks)
		add_lack(glance, "missed",
			 eeg_format("%s overwritten or damaged before being "
				    "read, so counts are too low.",
				    eeg_plural_words(follower->missed_blocks,
						     "block of calls was",
						     "blocks of calls were")
					    .text));
	if (follower->has_overflowed && follower->from_ts)
		add_lack(glance, "contention",
			 eeg_format("There is too much contention to follow, "
				    "so the figures for locks cover only a "
				    "part of it."));
	if (follower->has_strangers)
		add_lack(glance, "elsewhere",
			 eeg_format("Some processes run on another machine or "
				    "in a container, so their figures lag and "
				    "their state is unknown. Follow them as "
				    "MACHINE:FOLDER."));
}

static void take_event(void *summariser, const struct eeg_event *event)
{
	static const eeg_links none;

	eeg_summariser_add(summariser, event, &none);
}

static void take_fold(void *summariser, const struct eeg_fold *fold)
{
	eeg_summariser_fold(summariser, fold);
}

void eeg_glance_at_news(struct eeg_glance *glance,
			struct eeg_follower *follower)
{
	struct eeg_summariser *summariser;
	const struct eeg_event *event;
	struct eeg_reader *reader;
	eeg_events recalled;

	forget_look(glance);
	eeg_follower_begin(follower);
	glance->follower = follower;
	glance->trace = &follower->trace;
	glance->window = (struct eeg_selection){ .from_ns = follower->from_ts,
						 .to_ns = follower->to_ts };
	glance->interval_ns = follower->to_ts - follower->from_ts;
	summariser = eeg_summariser_new(&glance->summary, glance->trace,
					&glance->window);
	eeg_follower_read(follower,
			  &(struct eeg_live_sink){ take_event, take_fold,
						   summariser, NULL });
	eeg_summariser_finish(summariser);
	add_up(glance);
	recalled = eeg_follower_recall(follower);
	reader = eeg_reader_over(glance->trace, &recalled);
	eeg_stuck_init(&glance->stuck, glance->trace, &everything);
	do
		observe(glance, reader, event = eeg_reader_next(reader));
	while (event);
	eeg_reader_free(reader);
	eeg_list_free(&recalled);
	finish(glance);
	add_live_lacks(glance, follower);
}

void eeg_glance_at_trace(struct eeg_glance *glance, struct eeg_trace *trace)
{
	forget_look(glance);
	glance->follower = NULL;
	glance->trace = trace;
	glance->interval_ns = EEG_MAX(eeg_overview(trace)->end_ns -
					      eeg_overview(trace)->origin_ns,
				      1);
	eeg_stuck_init(&glance->stuck, trace, &everything);
	eeg_summarise(&glance->summary, trace, &everything, observe, glance);
	eeg_for_each(call, &glance->summary.calls)
		eeg_list_add(&glance->totals, *call);
	finish(glance);
}

void eeg_glance_free(struct eeg_glance *glance)
{
	forget_look(glance);
	eeg_for_each(total, &glance->finished)
		free((char *)total->name);
	eeg_list_free(&glance->finished);
	eeg_list_free(&glance->totals);
}
