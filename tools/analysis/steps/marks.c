/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Choosing the marks that end a process's steps.
 *
 * Marks of one name are a series. Several series are one if each gives way to
 * the next for good: "step 1", "step 2", or an optimizer for each phase. Those
 * that take turns are parts of a step: "layer 1", "layer 2", or the two
 * optimizers of a GAN.
 */
#include <string.h>

#include "format/checksum.h"
#include "tools/analysis/stacks.h"
#include "tools/analysis/steps/passes.h"

struct keys {
	uint64_t series;
	uint64_t family; /* of the series that might be one */
	enum eeg_marker marker;
};

struct mark {
	struct eeg_episode when;
	eeg_ref site;
	struct keys keys;
};

typedef EEG_LIST(struct mark) marks;

struct candidate {
	uint64_t key;
	eeg_ref site;
	enum eeg_marker marker;
	uint64_t count;
	int64_t total_ns, longest_ns;
	uint64_t latest_series; /* of a family */
	bool takes_turns;
	bool is_timeless; /* its calls return before their work is done */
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

static uint64_t hash_without_number(const char *name)
{
	size_t length = strlen(name);

	while (length && strchr("0123456789_/#: ", name[length - 1]))
		length--;
	return eeg_checksum(name, length);
}

static struct keys keys_of(const struct eeg_trace *trace, eeg_ref site,
			   int64_t class)
{
	const struct eeg_site *row = &trace->sites.rows[site];
	enum eeg_marker marker =
		class ? EEG_MARKER_FORWARD : eeg_marker_of(trace, site);
	uint64_t series = row->name, family = 0;

	if (class)
		series = (uint64_t) class;
	/* A function gets a new number each time that it is traced. */
	else if (marker == EEG_MARKER_GRAPH)
		series = hash_without_number(eeg_site_name(trace, site));
	else if (marker == EEG_MARKER_RANGE)
		family = hash_without_number(eeg_site_name(trace, site));
	else if (marker == EEG_MARKER_OPTIMIZER)
		series += eeg_own_frame_key(trace, row->stack, true);
	/* A step may make one collective from several places. */
	else if (eeg_site_is(trace, site, EEG_IS_MPI))
		series = ~site;
	return (struct keys){ series << 4 | marker,
			      marker == EEG_MARKER_RANGE ||
					      marker == EEG_MARKER_OPTIMIZER ?
				      family << 4 | 8 | marker :
				      0,
			      marker };
}

static int compare_marks(const void *left, const void *right)
{
	const struct mark *a = left, *b = right;

	return a->when.ts != b->when.ts ? EEG_ORDER(a->when.ts, b->when.ts) :
					  EEG_ORDER(b->when.dur, a->when.dur);
}

static marks read_marks(struct eeg_trace *trace, eeg_ref process)
{
	struct eeg_track track =
		eeg_track_of(eeg_graph_of(trace), EEG_LAYER_MARKS, process);
	const struct eeg_segment *segment;
	struct eeg_map first_at = { 0 }; /* by site */
	marks all = { 0 };

	while ((segment = eeg_track_next(&track))) {
		uint64_t first = eeg_map_get(&first_at, segment->site);
		struct mark mark = {
			{ segment->edge_count ? segment->edges->track : 0,
			  segment->from, segment->to - segment->from },
			segment->site,
			first ? all.items[first - 1].keys :
				keys_of(trace, segment->site, segment->amount)
		};

		if (!mark.when.thread || !mark.keys.marker)
			continue;
		eeg_list_add(&all, mark);
		if (!first)
			eeg_map_put(&first_at, mark.site, all.count);
	}
	eeg_map_free(&first_at);
	eeg_list_sort(&all, compare_marks);
	return all;
}

/* A few marks are weak evidence, whatever they are of. A range may or may not
 * take in a forward pass, so those two go by their time. */
static unsigned sureness_of(const struct candidate *candidate)
{
	if (candidate->count < 2)
		return 0;
	return (candidate->count > EEG_STEADY_STEPS) * EEG_MARKER_OPTIMIZER +
	       (candidate->marker == EEG_MARKER_FORWARD ? EEG_MARKER_RANGE :
							  candidate->marker);
}

/* As a callback's predict() is under the line that calls fit(). */
static bool is_under(const struct eeg_trace *trace,
		     const struct candidate *inner,
		     const struct candidate *outer)
{
	return inner->marker == EEG_MARKER_GRAPH &&
	       outer->marker == EEG_MARKER_GRAPH &&
	       eeg_own_callee(
		       trace, trace->sites.rows[inner->site].stack,
		       eeg_own_frame_key(trace,
					 trace->sites.rows[outer->site].stack,
					 true));
}

/* The longest run of a function is its first, which also builds it. */
static bool is_better(const struct eeg_trace *trace, const struct candidate *a,
		      const struct candidate *b)
{
	if (sureness_of(a) != sureness_of(b))
		return sureness_of(a) > sureness_of(b);
	if (is_under(trace, a, b) || is_under(trace, b, a))
		return is_under(trace, b, a);
	if (a->marker == EEG_MARKER_COLLECTIVE ||
	    ((a->marker == EEG_MARKER_OPTIMIZER || a->is_timeless) &&
	     a->count != b->count))
		return a->count > b->count;
	return a->total_ns - a->longest_ns > b->total_ns - b->longest_ns;
}

static struct candidate choose(const struct eeg_trace *trace, eeg_ref process,
			       const marks *all)
{
	EEG_LIST(struct candidate) candidates = { 0 };
	struct eeg_map indexes = { 0 };
	struct candidate best = { 0 };

	eeg_for_each(mark, all) {
		const uint64_t keys[] = { mark->keys.series,
					  mark->keys.family };
		bool is_known = eeg_map_get(&indexes, *keys);

		for (size_t i = 0; i < EEG_COUNT_OF(keys) && keys[i]; i++) {
			struct candidate *candidate = eeg_list_entry(
				&candidates, &indexes, keys[i],
				(struct candidate){
					keys[i], mark->site,
					.marker = mark->keys.marker,
					.is_timeless =
						mark->keys.marker ==
							EEG_MARKER_GRAPH &&
						!(trace->lives.rows[process]
							  .traits &
						  EEG_TRAIT_RUNS_OPS) });

			candidate->takes_turns |=
				is_known && candidate->latest_series != *keys;
			candidate->latest_series = *keys;
			candidate->count++;
			candidate->total_ns += mark->when.dur;
			candidate->longest_ns =
				EEG_MAX(candidate->longest_ns, mark->when.dur);
		}
	}
	eeg_for_each(candidate, &candidates)
		if (!candidate->takes_turns &&
		    is_better(trace, candidate, &best))
			best = *candidate;
	eeg_list_free(&candidates);
	eeg_map_free(&indexes);
	return best;
}

static struct eeg_rank rank_of(const marks *all, const struct candidate *chosen,
			       const struct eeg_selection *selection)
{
	struct eeg_rank rank = { .marker = chosen->marker,
				 .marker_site = chosen->site };
	int64_t until = INT64_MIN;

	eeg_for_each(mark, all) {
		if ((mark->keys.series != chosen->key &&
		     mark->keys.family != chosen->key) ||
		    eeg_end_of(&mark->when) <= until)
			continue;
		until = eeg_end_of(&mark->when);
		if (selection->from_ns && until < selection->from_ns)
			rank.earlier_marks++;
		else if (selection->to_ns && until > selection->to_ns)
			rank.later_marks++;
		else
			eeg_list_add(&rank.marks, mark->when);
	}
	return rank;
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

void eeg_choose_marks(struct eeg_step_survey *survey)
{
	struct eeg_trace *trace = survey->trace;
	struct eeg_steps *steps = survey->steps;
	unsigned surest = 1;

	for (eeg_ref row = 1; row < trace->processes.count; row++) {
		marks all = eeg_selects_process(survey->selection, trace,
						&trace->processes.rows[row]) ?
				    read_marks(trace, row) :
				    (marks){ 0 };
		struct candidate best = choose(trace, row, &all);
		struct eeg_rank rank =
			sureness_of(&best) >= surest ?
				rank_of(&all, &best, survey->selection) :
				(struct eeg_rank){ 0 };

		eeg_list_free(&all);
		if (rank.marks.count < 2) {
			eeg_list_free(&rank.marks);
			continue;
		}
		for (; sureness_of(&best) > surest && steps->ranks.count;
		     steps->ranks.count--)
			eeg_list_free(&eeg_list_last(&steps->ranks)->marks);
		surest = sureness_of(&best);
		rank.process = row;
		eeg_list_add(&steps->ranks, rank);
	}
	eeg_list_sort_with(&steps->ranks, compare_ranks, trace);
	for (size_t i = 0; i < steps->ranks.count; i++)
		eeg_map_put(&survey->ranks, steps->ranks.items[i].process,
			    i + 1);
}
