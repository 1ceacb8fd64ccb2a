/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/analysis/stacks.h"
#include "tools/analysis/steps/passes.h"

/* Ranks that share CPUs take turns at being a time slice late. */
#define JITTER_NS 3000000
#define SHARE_DIVISOR 20
#define EXPLAINED_MAX 4
#define CAUSES_WEIGHED 256

static int compare_times(const void *left, const void *right)
{
	return EEG_ORDER(*(const int64_t *)left, *(const int64_t *)right);
}

int64_t eeg_percentile_of(int64_t *values, size_t count, unsigned percent)
{
	if (!count)
		return 0;
	qsort(values, count, sizeof(*values), compare_times);
	return values[(count * percent + 99) / 100 - 1];
}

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
	EEG_LIST(int64_t) late = { 0 };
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
		eeg_list_add(&late, ns);
		straggler.total_ns += ns;
	}
	straggler.late_steps = late.count;
	straggler.late_ns = eeg_percentile_of(late.items, late.count, 50);
	eeg_list_free(&late);
	return straggler;
}

static bool stands_out(const struct eeg_straggler *straggler)
{
	const struct eeg_rank *rank = straggler->rank;

	return straggler->late_steps &&
	       straggler->total_ns - rank->phase_ns[EEG_PHASE_WAITING] >=
		       EEG_MAX(eeg_stepping_ns(rank) / SHARE_DIVISOR,
			       JITTER_NS * (int64_t)(rank->marks.count - 1));
}

/* The worst cause at the line of the program that has most of the time. */
static const struct eeg_cause *main_cause(const struct eeg_trace *trace,
					  const struct eeg_path *path)
{
	struct line {
		const struct eeg_cause *first;
		int64_t ns;
	} best = { 0 };
	EEG_LIST(struct line) lines = { 0 };
	struct eeg_map indexes = { 0 };

	for (size_t i = 0; i < path->causes.count && i < CAUSES_WEIGHED; i++) {
		const struct eeg_cause *cause = &path->causes.items[i];
		uint64_t place = eeg_own_frame_key(trace, cause->stack, true),
			 key = place ? place : i;
		struct line *line = eeg_list_entry(&lines, &indexes, key,
						   (struct line){ cause, 0 });

		line->ns += cause->ns;
		best = line->ns > best.ns ? *line : best;
	}
	eeg_list_free(&lines);
	eeg_map_free(&indexes);
	return best.first;
}

static void explain(struct eeg_trace *trace, struct eeg_straggler *straggler)
{
	static const struct eeg_selection everything;
	const eeg_episodes *lateness = &straggler->rank->lateness;

	eeg_find_path(
		&straggler->path, trace, &everything,
		(struct eeg_path_query){ .windows = lateness->items,
					 .window_count = lateness->count });
	straggler->cause = main_cause(trace, &straggler->path);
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

	eeg_for_each(rank, &steps->ranks) {
		struct eeg_straggler straggler;

		keep_within_steps(rank);
		straggler = measure(steps, rank);
		if (stands_out(&straggler))
			eeg_list_add(&steps->stragglers, straggler);
	}
	eeg_list_sort(&steps->stragglers, compare_stragglers);
	for (size_t i = 0; i < steps->stragglers.count && i < EXPLAINED_MAX;
	     i++)
		explain(survey->trace, &steps->stragglers.items[i]);
}
