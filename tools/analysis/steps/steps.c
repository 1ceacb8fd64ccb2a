/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/analysis/steps/passes.h"
#include "tools/trace/timeline.h"

static bool may_have_steps(const struct eeg_trace *trace)
{
	for (eeg_ref site = 1; site < trace->sites.count; site++)
		if (eeg_marker_of(trace, site) ||
		    eeg_site_is(trace, site, EEG_IS_OP))
			return true;
	return false;
}

int64_t eeg_stepping_ns(const struct eeg_rank *rank)
{
	return eeg_end_of(eeg_list_last(&rank->marks)) -
	       eeg_end_of(rank->marks.items);
}

const char *eeg_phase_name(enum eeg_phase phase)
{
	static const char *const names[EEG_PHASES] = {
		"input",	 "compute",  "waiting",
		"communication", "queueing", "other"
	};

	return names[phase];
}

static int compare_steps(const void *left, const void *right)
{
	const struct eeg_step *a = left, *b = right;

	return a->when.dur != b->when.dur ?
		       EEG_ORDER(b->when.dur, a->when.dur) :
		       EEG_ORDER(a->number, b->number);
}

static void list_steps(struct eeg_steps *steps, const struct eeg_trace *trace,
		       const struct eeg_selection *selection)
{
	const struct eeg_rank *rank = steps->ranks.items;
	const struct eeg_process *process =
		&trace->processes.rows[rank->process];
	int64_t *times = eeg_alloc(rank->marks.count, sizeof(*times));

	steps->startup_ns =
		eeg_end_of(rank->marks.items) -
		EEG_MAX(eeg_trace_time(trace, process->host, process->start_ns),
			selection->from_ns);
	for (size_t i = 1; i < rank->marks.count; i++) {
		const struct eeg_episode *mark = &rank->marks.items[i];

		times[i - 1] = eeg_end_of(mark) - eeg_end_of(mark - 1);
		eeg_list_add(
			&steps->steps,
			(struct eeg_step){ { mark->thread, eeg_end_of(mark - 1),
					     times[i - 1] },
					   .number = rank->earlier_marks + i });
	}
	steps->p50_ns = eeg_percentile_of(times, steps->steps.count, 50);
	steps->p99_ns = eeg_percentile_of(times, steps->steps.count, 99);
	free(times);
}

void eeg_find_steps(struct eeg_steps *steps, struct eeg_trace *trace,
		    const struct eeg_selection *selection)
{
	struct eeg_step_survey survey = { .steps = steps,
					  .trace = trace,
					  .selection = selection };

	*steps = (struct eeg_steps){ .trace = trace };
	if (may_have_steps(trace))
		eeg_choose_marks(&survey);
	if (steps->ranks.count) {
		list_steps(steps, trace, selection);
		eeg_find_lateness(&survey);
		eeg_split_steps(&survey);
		eeg_find_stragglers(&survey);
		eeg_list_sort(&steps->steps, compare_steps);
	}
	eeg_list_free(&survey.shaped);
	eeg_map_free(&survey.shaped_indexes);
	eeg_map_free(&survey.ranks);
	eeg_map_free(&survey.waited_until);
}

bool eeg_find_step_path(struct eeg_path *path, struct eeg_trace *trace,
			const struct eeg_step *step)
{
	static const struct eeg_selection everything;

	return eeg_find_path(path, trace, &everything,
			     (struct eeg_path_query){ .with_chain = true,
						      .windows = &step->when,
						      .window_count = 1 });
}

void eeg_steps_free(struct eeg_steps *steps)
{
	eeg_for_each(rank, &steps->ranks) {
		eeg_list_free(&rank->marks);
		eeg_list_free(&rank->lateness);
		eeg_list_free(&rank->inputs);
	}
	eeg_for_each(straggler, &steps->stragglers)
		eeg_division_free(&straggler->why);
	eeg_list_free(&steps->steps);
	eeg_list_free(&steps->ranks);
	eeg_list_free(&steps->stragglers);
	eeg_list_free(&steps->ops);
	eeg_histogram_free(&steps->queueing);
}
