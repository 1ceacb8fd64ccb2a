/* SPDX-License-Identifier: Apache-2.0 */
#include <string.h>

#include "tools/analysis/steps/passes.h"

/* The events of one process that could be its marks. */
struct candidate {
	eeg_ref process;
	eeg_ref site;
	enum eeg_marker marker;
	uint64_t count;
	int64_t total_ns, longest_ns;
	struct eeg_episode first, last;
};

struct surveyor {
	struct eeg_step_survey *survey;
	uint8_t *markers; /* by site */
	EEG_LIST(struct candidate) candidates;
	struct eeg_map indexes;
	eeg_episodes *lateness; /* by process */
};

enum eeg_marker eeg_marker_of(const struct eeg_trace *trace, eeg_ref site)
{
	static const char optimizer[] = "Optimizer.step#";

	if (eeg_site_is(trace, site, EEG_IS_RANGE))
		return strncmp(eeg_site_name(trace, site), optimizer,
			       strlen(optimizer)) ?
			       EEG_MARKER_RANGE :
			       EEG_MARKER_OPTIMIZER;
	return eeg_site_is(trace, site, EEG_IS_GRAPH_RUN) ?
		       EEG_MARKER_GRAPH :
	       eeg_site_is(trace, site, EEG_IS_COLLECTIVE) ?
		       EEG_MARKER_COLLECTIVE :
		       EEG_MARKER_NONE;
}

static void add_candidate(struct surveyor *surveyor,
			  const struct eeg_event *event)
{
	const struct eeg_trace *trace = surveyor->survey->trace;
	const struct eeg_site *site = &trace->sites.rows[event->site];
	eeg_ref process = trace->threads.rows[event->thread].process;
	uint64_t key = process << 40 ^ site->call << 32 ^
		       (eeg_call_is(site->call, EEG_IS_MPI) ? event->site :
							      site->name);
	struct eeg_episode now = { event->thread, event->ts, event->dur };
	struct candidate *candidate = eeg_list_entry(
		&surveyor->candidates, &surveyor->indexes, key,
		(struct candidate){ process, event->site,
				    surveyor->markers[event->site],
				    .first = now });

	candidate->count++;
	candidate->total_ns += event->dur;
	candidate->longest_ns = EEG_MAX(candidate->longest_ns, event->dur);
	candidate->last = now;
}

/* A rank is late from when most had come, for as long as one of them was
 * waiting. */
static void take_meeting(struct surveyor *surveyor, const eeg_members *members)
{
	int64_t usual_ts = members->items[(members->count - 1) / 2].arrival.ts;

	eeg_for_each(member, members) {
		if (member->arrival.id &&
		    member->waited_until > member->arrival.ts)
			eeg_map_put(&surveyor->survey->waited_until,
				    member->arrival.id,
				    (uint64_t)member->waited_until);
		if (member->arrival.ts > usual_ts)
			eeg_list_add(&surveyor->lateness[member->process],
				     (struct eeg_episode){
					     member->arrival.thread, usual_ts,
					     member->arrival.ts - usual_ts });
	}
}

/* The longest run of a function is its first, which also builds it. */
static bool is_better(const struct candidate *a, const struct candidate *b)
{
	if (a->marker != b->marker)
		return a->marker > b->marker;
	if (a->marker == EEG_MARKER_COLLECTIVE)
		return a->count > b->count;
	return a->total_ns - a->longest_ns > b->total_ns - b->longest_ns;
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

static int compare_ranks(const void *left, const void *right, void *trace)
{
	const struct eeg_process *rows =
		((const struct eeg_trace *)trace)->processes.rows;
	const struct eeg_rank *a = left, *b = right;
	int64_t a_number = eeg_rank_number(trace, a->process),
		b_number = eeg_rank_number(trace, b->process);

	if (a_number != b_number)
		return EEG_ORDER((uint64_t)a_number, (uint64_t)b_number);
	return rows[a->process].pid != rows[b->process].pid ?
		       EEG_ORDER(rows[a->process].pid, rows[b->process].pid) :
		       EEG_ORDER(a->process, b->process);
}

static void choose_ranks(struct surveyor *surveyor)
{
	struct eeg_steps *steps = surveyor->survey->steps;
	size_t processes = surveyor->survey->trace->processes.count;
	struct candidate *best = eeg_alloc(processes, sizeof(*best));
	enum eeg_marker surest = EEG_MARKER_NONE;

	eeg_for_each(candidate, &surveyor->candidates) {
		if (candidate->count < 2 ||
		    !is_better(candidate, &best[candidate->process]))
			continue;
		best[candidate->process] = *candidate;
		surest = EEG_MAX(surest, candidate->marker);
	}
	for (eeg_ref row = 1; surest && row < processes; row++) {
		struct eeg_rank rank = { .process = row,
					 .marker = best[row].site };

		if (best[row].marker != surest)
			continue;
		/* The next pass finds those between. */
		eeg_list_add(&rank.marks, best[row].first);
		eeg_list_add(&rank.marks, best[row].last);
		rank.lateness = without_overlaps(&surveyor->lateness[row]);
		eeg_list_add(&steps->ranks, rank);
	}
	eeg_list_sort_with(&steps->ranks, compare_ranks, steps->trace);
	for (size_t i = 0; i < steps->ranks.count; i++)
		eeg_map_put(&surveyor->survey->ranks,
			    steps->ranks.items[i].process, i + 1);
	free(best);
}

static void take_meetings(struct surveyor *surveyor)
{
	const struct eeg_selection *selection = surveyor->survey->selection;
	struct eeg_track meetings = eeg_track_of(
		eeg_graph_of(surveyor->survey->trace), EEG_LAYER_MEETINGS, 0);
	eeg_members members = { 0 };

	while (eeg_next_meeting(
		&meetings, selection->from_ns ? selection->from_ns : INT64_MIN,
		selection->to_ns ? selection->to_ns : INT64_MAX, &members))
		take_meeting(surveyor, &members);
	eeg_list_free(&members);
}

void eeg_survey_ranks(struct eeg_step_survey *survey)
{
	struct eeg_trace *trace = survey->trace;
	struct surveyor surveyor = {
		.survey = survey,
		.markers = eeg_alloc(trace->sites.count, 1),
		.lateness =
			eeg_alloc(trace->processes.count, sizeof(eeg_episodes))
	};
	struct eeg_reader *reader = eeg_reader_new(trace, survey->selection);
	const struct eeg_event *event;

	for (eeg_ref site = 0; site < trace->sites.count; site++)
		surveyor.markers[site] = (uint8_t)eeg_marker_of(trace, site);
	do {
		event = eeg_reader_next(reader);
		if (event && surveyor.markers[event->site] &&
		    !event->unfinished)
			add_candidate(&surveyor, event);
	} while (event);
	eeg_reader_free(reader);
	take_meetings(&surveyor);
	choose_ranks(&surveyor);
	for (size_t row = 0; row < trace->processes.count; row++)
		eeg_list_free(&surveyor.lateness[row]);
	free(surveyor.lateness);
	free(surveyor.markers);
	eeg_list_free(&surveyor.candidates);
	eeg_map_free(&surveyor.indexes);
}
