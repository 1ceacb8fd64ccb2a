/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/analysis/steps/passes.h"

/* Ranks that share CPUs take turns at being a time slice late. */
#define JITTER_NS 3000000
#define SHARE_DIVISOR 20
#define EXPLAINED_MAX 4

static void keep_within_steps(struct eeg_rank *rank)
{
	int64_t from = eeg_end_of(rank->marks.items),
		to = eeg_end_of(eeg_list_last(&rank->marks));
	size_t kept = 0;

	eeg_for_each(episode, &rank->lateness) {
		int64_t end = eeg_end_of(episode),
			start = EEG_MAX(episode->ts, from);

		if (end <= from || end > to)
			continue;
		rank->lateness.items[kept++] =
			(struct eeg_episode){ episode->thread, start,
					      end - start };
		rank->late_ns += end - start;
	}
	rank->lateness.count = kept;
}

static struct eeg_straggler measure(const struct eeg_steps *steps,
				    const struct eeg_rank *rank)
{
	int64_t least_ns = EEG_MAX(JITTER_NS, steps->p50_ns / SHARE_DIVISOR);
	struct eeg_straggler straggler = { .rank = rank };
	int64_t *late = eeg_alloc(rank->marks.count, sizeof(*late));
	size_t next = 0;

	eeg_for_each(mark, &rank->marks) {
		int64_t ns = 0;

		for (; next < rank->lateness.count &&
		       eeg_end_of(&rank->lateness.items[next]) <=
			       eeg_end_of(mark);
		     next++) {
			ns += rank->lateness.items[next].dur;
			if (rank->lateness.items[next].dur >
			    straggler.worst.dur)
				straggler.worst = rank->lateness.items[next];
		}
		if (ns < least_ns)
			continue;
		late[mark - rank->marks.items] = ns;
		straggler.total_ns += ns;
	}
	straggler.rhythm = eeg_rhythm_of(late + 1, rank->marks.count - 1);
	free(late);
	return straggler;
}

static int64_t usual_lateness(const struct eeg_steps *steps)
{
	int64_t *all = eeg_alloc(steps->ranks.count, sizeof(*all)), ns;

	for (size_t i = 0; i < steps->ranks.count; i++)
		all[i] = steps->ranks.items[i].late_ns;
	ns = eeg_percentile_of(all, steps->ranks.count, 50);
	free(all);
	return ns;
}

/* Ranks that are alike take turns at being late. */
static bool stands_out(const struct eeg_straggler *straggler, int64_t usual_ns)
{
	const struct eeg_rank *rank = straggler->rank;

	return straggler->rhythm.steps && straggler->total_ns > 2 * usual_ns &&
	       straggler->total_ns - rank->phase_ns[EEG_PHASE_WAITING] >=
		       EEG_MAX(eeg_stepping_ns(rank) / SHARE_DIVISOR,
			       JITTER_NS * (int64_t)(rank->marks.count - 1));
}

static void explain(struct eeg_step_survey *survey,
		    struct eeg_straggler *straggler)
{
	static const struct eeg_selection everything;
	eeg_episodes windows = { 0 };

	/* A device's path leads back only from within a piece of its work. */
	eeg_for_each(episode, &straggler->rank->lateness) {
		eeg_list_add(&windows, *episode);
		eeg_list_last(&windows)->dur +=
			!!survey->trace->threads.rows[episode->thread].device;
	}
	eeg_find_path(
		&straggler->why.path, survey->trace, &everything,
		(struct eeg_path_query){ .with_chain = true,
					 .chain_max = EEG_DIVIDED_CHAIN_MAX,
					 .windows = windows.items,
					 .window_count = windows.count });
	eeg_divide(&straggler->why, survey->trace, survey->steps, NULL, 0);
	if (eeg_main_part(straggler) &&
	    eeg_main_part(straggler)->kind == EEG_PART_MODEL &&
	    straggler->rhythm.steps > straggler->rank->marks.count / 2)
		eeg_compare_work(survey, straggler);
	eeg_list_free(&windows);
}

static int compare_stragglers(const void *left, const void *right)
{
	const struct eeg_straggler *a = left, *b = right;

	return a->total_ns != b->total_ns ?
		       EEG_ORDER(b->total_ns, a->total_ns) :
		       EEG_ORDER(a->rank, b->rank);
}

void eeg_find_stragglers(struct eeg_step_survey *survey)
{
	struct eeg_steps *steps = survey->steps;
	int64_t usual_ns;

	eeg_for_each(rank, &steps->ranks)
		keep_within_steps(rank);
	usual_ns = usual_lateness(steps);
	eeg_for_each(rank, &steps->ranks) {
		struct eeg_straggler straggler = measure(steps, rank);

		if (stands_out(&straggler, usual_ns))
			eeg_list_add(&steps->stragglers, straggler);
	}
	eeg_list_sort(&steps->stragglers, compare_stragglers);
	for (size_t i = 0; i < steps->stragglers.count && i < EXPLAINED_MAX;
	     i++)
		explain(survey, &steps->stragglers.items[i]);
}
