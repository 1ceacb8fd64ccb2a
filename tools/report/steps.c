/* SPDX-License-Identifier: Apache-2.0 */
/* The steps section. */
#include <inttypes.h>

#include "tools/render/grid.h"
#include "tools/render/text.h"
#include "tools/render/words.h"
#include "tools/report/parts.h"

/* How much is shown without --all. */
enum {
	STRAGGLERS = 3,
	RANKS = 16,
	OPS = 10,
	CAUSES = 14,
	FRAMES = 6,
};

static void put_overview(const struct eeg_report *report,
			 const struct eeg_steps *steps)
{
	eeg_put_line(
		"",
		eeg_format(steps->ranks.items->earlier_marks ?
				   "%s: p50 %s, p99 %s. Each ends with %s." :
				   "%s: p50 %s, p99 %s. Each ends with %s. "
				   "The first rank's start-up, with its first "
				   "step, took %s.",
			   eeg_plural_words(steps->steps.count, "step", "steps")
				   .text,
			   eeg_duration_words(steps->p50_ns).text,
			   eeg_duration_words(steps->p99_ns).text,
			   eeg_marker_words(report->trace, steps->ranks.items),
			   eeg_duration_words(steps->startup_ns).text));
}

static void put_stragglers(const struct eeg_report *report,
			   const struct eeg_steps *steps)
{
	size_t shown = eeg_shown(report, steps->stragglers.count, STRAGGLERS);

	for (size_t i = 0; i < shown; i++) {
		const struct eeg_straggler *straggler =
			&steps->stragglers.items[i];

		putchar('\n');
		eeg_put_line("", eeg_straggler_words(report->trace, steps,
						     straggler,
						     eeg_main_part(straggler)));
		if (eeg_main_part(straggler))
			eeg_put_frames(report,
				       eeg_main_part(straggler)->cause->stack,
				       FRAMES);
	}
	eeg_put_rest(0, steps->stragglers.count - shown, "more late rank",
		     "more late ranks");
	if (shown || !eeg_all_clear_words(steps))
		return;
	putchar('\n');
	eeg_put_paragraph(stdout, "", eeg_all_clear_words(steps));
}

static struct eeg_words each_step(const struct eeg_rank *rank, int64_t ns)
{
	return eeg_duration_words(ns /
				  (int64_t)EEG_MAX(rank->marks.count - 1, 1));
}

static void put_ranks(const struct eeg_report *report,
		      const struct eeg_steps *steps)
{
	size_t shown = eeg_shown(report, steps->ranks.count, RANKS);
	struct eeg_grid grid = { .alignment = "lrrrrrrr" };

	puts("\nWhere a step's time goes, on average\n");
	eeg_grid_row(&grid, "", "compute", "queueing", "comm.", "input",
		     "waiting", "other", "late by");
	for (size_t i = 0; i < shown; i++) {
		const struct eeg_rank *rank = &steps->ranks.items[i];
		const int64_t *ns = rank->phase_ns;
		char *who = eeg_short_rank_words(steps->trace, rank->process);

		eeg_grid_row(&grid, who,
			     each_step(rank, ns[EEG_PHASE_COMPUTE]).text,
			     each_step(rank, ns[EEG_PHASE_QUEUEING]).text,
			     each_step(rank, ns[EEG_PHASE_COMMUNICATION]).text,
			     each_step(rank, ns[EEG_PHASE_INPUT]).text,
			     each_step(rank, ns[EEG_PHASE_WAITING]).text,
			     each_step(rank, ns[EEG_PHASE_OTHER]).text,
			     each_step(rank, rank->late_ns).text);
		free(who);
	}
	eeg_grid_print(&grid, stdout, 2);
	eeg_put_rest(2, steps->ranks.count - shown, "more rank", "more ranks");
	puts("\n  Waiting is for other ranks to arrive. Other is the script "
	     "itself, and its sleeps.");
	if (steps->queueing.count)
		printf("  A task waits %s for a thread at the median, and %s "
		       "at p99.\n",
		       eeg_duration_words(eeg_percentile(&steps->queueing, 50))
			       .text,
		       eeg_duration_words(eeg_percentile(&steps->queueing, 99))
			       .text);
}

static void put_ops(const struct eeg_report *report,
		    const struct eeg_steps *steps)
{
	size_t shown = eeg_shown(report, steps->ops.count, OPS);
	struct eeg_grid grid = { .alignment = "lrrr" };

	if (!shown)
		return;
	puts("\nOps of all ranks, by their time without the ops inside them\n");
	eeg_grid_row(&grid, "op", "count", "own time", "total");
	for (size_t i = 0; i < shown; i++) {
		const struct eeg_op_total *op = &steps->ops.items[i];
		char *name = eeg_format(op->type == op->name ? "%s" : "%s (%s)",
					eeg_string(report->trace, op->name),
					eeg_string(report->trace, op->type));

		eeg_grid_row(&grid, name, eeg_count_words(op->count).text,
			     eeg_duration_words(op->self_ns).text,
			     eeg_duration_words(op->total_ns).text);
		free(name);
	}
	eeg_grid_print(&grid, stdout, 2);
	eeg_put_rest(2, steps->ops.count - shown, "more op", "more ops");
}

/* Its largest causes, in the order in which each first comes. */
static void put_path(const struct eeg_report *report,
		     const struct eeg_steps *steps, const struct eeg_path *path)
{
	size_t shown = eeg_shown(report, path->causes.count, CAUSES);
	bool *is_told = eeg_alloc(shown, sizeof(*is_told));
	int64_t rest_ns = path->path_ns;

	eeg_for_each(step, &path->chain) {
		const struct eeg_cause *cause =
			&path->causes.items[step->cause];
		char *lead, *who, *what;

		if (step->cause >= shown || is_told[step->cause])
			continue;
		is_told[step->cause] = true;
		rest_ns -= cause->ns;
		lead = eeg_format("  %8s  ",
				  eeg_duration_words(cause->ns).text);
		who = eeg_short_rank_words(
			steps->trace,
			report->trace->threads.rows[cause->thread].process);
		what = eeg_cause_words(report->trace, cause);
		eeg_put_line(lead, eeg_format("%s: %s", who, what));
		free(lead);
		free(who);
		free(what);
	}
	if (shown < path->causes.count)
		printf("  %8s  in %s (--all)\n",
		       eeg_duration_words(rest_ns).text,
		       eeg_plural_words(path->causes.count - shown,
					"smaller cause", "smaller causes")
			       .text);
	free(is_told);
}

static void put_text(const struct eeg_report *report,
		     const struct eeg_steps *steps,
		     const struct eeg_path *slowest)
{
	if (!steps->steps.count) {
		eeg_put_paragraph(
			stdout, "",
			"The trace has no steps: no optimizer step, compiled "
			"function, forward pass, named range or collective "
			"ends more than once in a process.");
		return;
	}
	put_overview(report, steps);
	put_stragglers(report, steps);
	put_ranks(report, steps);
	put_ops(report, steps);
	printf("\nThe critical path of the slowest step, number %" PRIu64
	       " (%s)\n\n",
	       steps->steps.items->number,
	       eeg_duration_words(steps->steps.items->when.dur).text);
	put_path(report, steps, slowest);
}

bool eeg_report_steps(const struct eeg_report *report)
{
	struct eeg_path slowest = { 0 };
	struct eeg_steps steps;
	bool found;

	eeg_find_steps(&steps, report->trace, report->selection);
	found = !steps.steps.count ||
		eeg_find_step_path(&slowest, report->trace, steps.steps.items);
	if (found && report->json) {
		eeg_begin_json(report);
		eeg_put_steps_json(report->json, &steps);
		eeg_json_open_object(report->json, "slowest_path");
		eeg_put_path_json(report->json, report->trace, &slowest);
		eeg_json_close_object(report->json);
	} else if (found) {
		put_text(report, &steps, &slowest);
	}
	if (found)
		eeg_end_section(report);
	eeg_path_free(&slowest);
	eeg_steps_free(&steps);
	return found;
}
