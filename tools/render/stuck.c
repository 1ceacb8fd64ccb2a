/* SPDX-License-Identifier: Apache-2.0 */
/* Locks, and threads that are stuck, as people read them. */
#include <inttypes.h>

#include "format/process_file.h"
#include "tools/analysis/stacks.h"
#include "tools/render/sentences.h"

char *eeg_lock_words(struct eeg_trace *trace, eeg_ref resource)
{
	const struct eeg_resource *lock = &trace->resources.rows[resource];
	eeg_ref symbol = trace->variables
				 .rows[eeg_table_find(
					 &trace->variables.any,
					 &(struct eeg_variable){
						 .process = lock->process,
						 .address = lock->address })]
				 .name;
	char *place, *words;

	if (lock->channel)
		return eeg_format(
			"on %s",
			eeg_string(trace,
				   trace->channels.rows[lock->channel].path));
	if (symbol)
		return eeg_format("%s", eeg_string(trace, symbol));
	place = eeg_stack_words(trace, trace->sites.rows[lock->made_at].stack);
	words = eeg_format(place ? "0x%" PRIx64 ", made in %s" : "0x%" PRIx64,
			   lock->address, place);
	free(place);
	return words;
}

char *eeg_object_words(struct eeg_trace *trace, const struct eeg_segment *wait)
{
	char *name, *words;

	if (!wait->resource)
		return wait->channel ? eeg_channel_name(trace, wait->channel) :
				       NULL;
	name = eeg_lock_words(trace, wait->resource);
	words = eeg_format("the lock %s", name);
	free(name);
	return words;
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

/* "gloo:barrier, called from f (a.py:3)". A collective may be made by a thread
 * of its own, for the rank's main one. */
static char *collective_words(const struct eeg_stuck *stuck,
			      const struct eeg_member *member)
{
	const struct eeg_trace *trace = stuck->trace;
	eeg_ref stack = trace->sites.rows[member->arrival.site].stack;
	char *place, *words;

	if (!eeg_has_own_source(trace, stack))
		stack = trace->sites
				.rows[eeg_main_thread_of(stuck, member->process)
					      ->site]
				.stack;
	place = eeg_has_own_source(trace, stack) ?
			eeg_stack_words(trace, stack) :
			NULL;
	words = eeg_format(place ? "%s, called from %s" : "%s",
			   eeg_site_name(trace, member->arrival.site), place);
	free(place);
	return words;
}

/* NULL unless a rank that is missing from it waits in another. */
static char *mismatch_words(const struct eeg_stuck *stuck,
			    const struct eeg_absence *absence)
{
	const struct eeg_member *own = absence->waiting.items;

	eeg_for_each(other, &stuck->absences) {
		eeg_for_each(member, &other->waiting) {
			char *parts[4], *words;

			if (member->process != *absence->missing.items)
				continue;
			parts[0] = eeg_rank_words(stuck->trace, own->process);
			parts[1] = collective_words(stuck, own);
			parts[2] =
				eeg_rank_words(stuck->trace, member->process);
			parts[3] = collective_words(stuck, member);
			words = eeg_format("The ranks hang in different "
					   "collectives: %s is in %s, but %s "
					   "never entered that, and is in %s.",
					   parts[0], parts[1], parts[2],
					   parts[3]);
			for (size_t i = 0; i < EEG_COUNT_OF(parts); i++)
				free(parts[i]);
			return words;
		}
	}
	return NULL;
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
	if ((words = mismatch_words(stuck, absence)))
		return words;
	first = *absence->missing.items;
	who = eeg_rank_words(stuck->trace, first);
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
