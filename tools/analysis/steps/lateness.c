/* SPDX-License-Identifier: Apache-2.0 */
/* When each rank kept the others waiting in a collective. */
#include "tools/analysis/steps/passes.h"

static bool is_enqueue(const struct eeg_trace *trace,
		       const struct eeg_member *member)
{
	return eeg_kind_calls_device(
		eeg_site_call(trace, member->arrival.site)->kind);
}

/* A host runs ahead of its device, so one that enqueues later need not be
 * behind. It is, from when the rank before it blocked on its device, if that
 * was still so as it came. */
static int64_t blocked_since(struct eeg_trace *trace,
			     const struct eeg_member *earlier, int64_t ts)
{
	struct eeg_graph *graph = eeg_graph_of(trace);
	const eeg_ref threads[] = {
		eeg_graph_kinship(graph)->of[earlier->process].main_thread,
		earlier->arrival.thread
	};

	for (size_t i = 0; i < EEG_COUNT_OF(threads); i++) {
		struct eeg_track calls =
			eeg_track_of(graph, EEG_LAYER_CALLS, threads[i]);
		const struct eeg_segment *segment =
			eeg_track_before(&calls, ts);

		if (segment && segment->state == EEG_STATE_DEVICE &&
		    segment->to >= ts)
			return segment->from;
	}
	return ts;
}

/* A rank is late from when most had come, for as long as one of them was
 * waiting. */
static void take_meeting(struct eeg_step_survey *survey,
			 const eeg_members *members)
{
	const struct eeg_member *usual =
		&members->items[(members->count - 1) / 2];
	bool has_others = false, has_enqueues = false;

	eeg_for_each(member, members) {
		has_others |= member->process != usual->process;
		has_enqueues |= is_enqueue(survey->trace, member);
	}
	eeg_for_each(member, members) {
		uint64_t number = eeg_map_get(&survey->ranks, member->process);
		struct eeg_rank *rank =
			&survey->steps->ranks.items[number - !!number];
		int64_t from = usual->arrival.ts;

		if (!number || !has_others)
			continue;
		rank->has_met = true;
		rank->is_seen_enqueuing |= has_enqueues;
		if (member->arrival.id &&
		    member->waited_until > member->arrival.ts)
			eeg_map_put(&survey->waited_until, member->arrival.id,
				    (uint64_t)member->waited_until);
		if (has_enqueues && member->arrival.ts > from)
			from = EEG_MAX(from, blocked_since(survey->trace, usual,
							   member->arrival.ts));
		if (member->arrival.ts > from)
			eeg_list_add(&rank->lateness,
				     (struct eeg_episode){
					     member->arrival.thread, from,
					     member->arrival.ts - from });
	}
}

static int compare_episodes(const void *left, const void *right)
{
	return EEG_ORDER(eeg_end_of(left), eeg_end_of(right));
}

/* Several collectives can be waiting for it at once. */
static eeg_episodes without_overlaps(eeg_episodes *all)
{
	eeg_episodes kept = { 0 };

	eeg_list_sort(all, compare_episodes);
	eeg_for_each(episode, all) {
		int64_t from =
			kept.count ? EEG_MAX(episode->ts,
					     eeg_end_of(eeg_list_last(&kept))) :
				     episode->ts;

		if (from < eeg_end_of(episode))
			eeg_list_add(&kept,
				     (struct eeg_episode){
					     episode->thread, from,
					     eeg_end_of(episode) - from });
	}
	return kept;
}

void eeg_find_lateness(struct eeg_step_survey *survey)
{
	const struct eeg_selection *selection = survey->selection;
	struct eeg_track meetings = eeg_track_of(eeg_graph_of(survey->trace),
						 EEG_LAYER_MEETINGS, 0);
	eeg_members members = { 0 };

	while (eeg_next_meeting(
		&meetings, eeg_end_of(survey->steps->ranks.items->marks.items),
		selection->to_ns ? selection->to_ns : INT64_MAX, &members))
		take_meeting(survey, &members);
	eeg_list_free(&members);
	eeg_for_each(rank, &survey->steps->ranks) {
		eeg_episodes all = rank->lateness;

		rank->lateness = without_overlaps(&all);
		eeg_list_free(&all);
	}
}
