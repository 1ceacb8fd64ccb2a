/* SPDX-License-Identifier: Apache-2.0 */
/* Cutting a job into its start-up, its steady steps and its ending. */
#include "tools/analysis/steps/passes.h"

/* A first step that takes this many times the median is still warming up. */
#define WARM_UP_FACTOR 3

static int compare_numbers(const void *left, const void *right)
{
	const struct eeg_step *a = left, *b = right;

	return EEG_ORDER(a->number, b->number);
}

static void find_path(struct eeg_division *division, struct eeg_trace *trace,
		      struct eeg_episode window, bool with_chain)
{
	static const struct eeg_selection everything;

	if (window.dur > 0)
		eeg_find_path(&division->path, trace, &everything,
			      (struct eeg_path_query){
				      .with_chain = with_chain,
				      .chain_max = EEG_DIVIDED_CHAIN_MAX,
				      .windows = &window,
				      .window_count = 1 });
}

/* Steps that were over in the first half of the job were not what it was for.
 * Nor are a plain program's repeated ranges or collectives, if they are brief.
 */
static bool is_about_steps(const struct eeg_steps *steps,
			   const struct eeg_path *job)
{
	const struct eeg_rank *rank = steps->ranks.items;
	int64_t ns = job->end_ts - job->start_ts;

	if (!steps->ranks.count || steps->steps.count < EEG_STEADY_STEPS)
		return false;
	return (rank->later_marks ||
		eeg_end_of(eeg_list_last(&rank->marks)) - job->start_ts >=
			ns / 2) &&
	       (rank->ops || rank->marker == EEG_MARKER_GRAPH ||
		eeg_stepping_ns(rank) >= ns / 2);
}

static void describe(struct eeg_pace *pace, const struct eeg_step *steady)
{
	int64_t *times = eeg_alloc(pace->count, sizeof(*times));

	for (size_t i = 0; i < pace->count; i++)
		times[i] = steady[i].when.dur;
	pace->first_number = steady->number;
	pace->p50_ns = eeg_percentile_of(times, pace->count, 50);
	for (size_t i = 0; i < pace->count; i++)
		if (steady[i].when.dur == pace->p50_ns)
			pace->typical = steady[i].when;
	free(times);
}

void eeg_find_pace(struct eeg_pace *pace, struct eeg_trace *trace,
		   const struct eeg_steps *steps, const struct eeg_path *job)
{
	const struct eeg_rank *rank = steps->ranks.items;
	EEG_LIST(struct eeg_step) all = { 0 };
	const struct eeg_step *steady;
	int64_t to;

	*pace = (struct eeg_pace){ 0 };
	if (!is_about_steps(steps, job))
		return;
	eeg_for_each(step, &steps->steps)
		eeg_list_add(&all, *step);
	if (!all.count)
		return;
	eeg_list_sort(&all, compare_numbers);
	for (steady = all.items;
	     !rank->earlier_marks &&
	     steady->when.dur > WARM_UP_FACTOR * steps->p50_ns;)
		steady++;
	pace->count = all.count - (size_t)(steady - all.items);
	describe(pace, steady);
	to = eeg_end_of(&eeg_list_last(&all)->when);
	find_path(&pace->steady, trace,
		  (struct eeg_episode){ eeg_list_last(&all)->when.thread,
					steady->when.ts, to - steady->when.ts },
		  true);
	eeg_divide(&pace->steady, trace, steps, steady, pace->count);
	if (!rank->earlier_marks)
		find_path(&pace->start_up, trace,
			  (struct eeg_episode){
				  steady->when.thread, job->start_ts,
				  steady->when.ts - job->start_ts },
			  false);
	eeg_divide(&pace->start_up, trace, steps, NULL, 0);
	if (!rank->later_marks)
		find_path(&pace->ending, trace,
			  (struct eeg_episode){
				  eeg_list_last(&all)->when.thread, to,
				  EEG_MIN(job->end_ts,
					  eeg_graph_kinship(eeg_graph_of(trace))
						  ->of[rank->process]
						  .end_ts) -
					  to },
			  false);
	eeg_divide(&pace->ending, trace, steps, NULL, 0);
	eeg_list_free(&all);
}

void eeg_pace_free(struct eeg_pace *pace)
{
	eeg_division_free(&pace->start_up);
	eeg_division_free(&pace->steady);
	eeg_division_free(&pace->ending);
}
