/* SPDX-License-Identifier: Apache-2.0 */
/* The path section. */
#include "tools/render/grid.h"
#include "tools/render/text.h"
#include "tools/render/words.h"
#include "tools/report/parts.h"

/* How much is shown without --all. */
enum {
	CAUSES = 5,
	FRAMES = 6,
	STEPS = 12,
	SMALLEST_SHARE_DIVISOR = 200,
};

static void put_states(const struct eeg_path *path)
{
	struct eeg_grid grid = { .alignment = "lrr" };
	bool shown[EEG_STATES] = { 0 };

	for (int row = 0; row < EEG_STATES; row++) {
		int worst = -1;

		for (int state = 0; state < EEG_STATES; state++)
			if (!shown[state] &&
			    (worst < 0 ||
			     path->state_ns[state] > path->state_ns[worst]))
				worst = state;
		if (worst < 0 || !path->state_ns[worst])
			break;
		shown[worst] = true;
		eeg_grid_row(&grid, eeg_state_words(worst),
			     eeg_duration_words(path->state_ns[worst]).text,
			     eeg_share_words((uint64_t)path->state_ns[worst],
					     (uint64_t)path->path_ns)
				     .text);
	}
	eeg_grid_print(&grid, stdout, 2);
}

static void put_cause(const struct eeg_report *report,
		      const struct eeg_path *path,
		      const struct eeg_cause *cause)
{
	char *who = eeg_thread_words(report->trace, cause->thread,
				     cause->longest.ts),
	     *what = eeg_cause_words(report->trace, cause);
	char *others =
		eeg_format_if(cause->threads > 1, " and %s",
			      eeg_plural_words(cause->threads - 1,
					       "like thread", "like threads")
				      .text);
	char *doubt = eeg_format_if(
		cause->uncertain_ns > cause->ns / SMALLEST_SHARE_DIVISOR,
		" Up to %s of this is uncertain.",
		eeg_duration_words(cause->uncertain_ns).text);

	putchar('\n');
	eeg_put_line("  ", eeg_format("%s (%s) %s; %s%s.%s",
				      eeg_duration_words(cause->ns).text,
				      eeg_share_words((uint64_t)cause->ns,
						      (uint64_t)path->path_ns)
					      .text,
				      what, who, others, doubt));
	eeg_put_frames(report, cause->stack, FRAMES);
	free(who);
	free(what);
	free(others);
	free(doubt);
}

/* The length from which a step has a line of its own. */
static int64_t shortest_shown(const struct eeg_report *report,
			      const struct eeg_path *path)
{
	int64_t longest[STEPS] = { 0 };

	if (report->all)
		return 0;
	eeg_for_each(step, &path->chain) {
		int64_t dur = step->dur;

		for (int i = 0; dur > longest[STEPS - 1] && i < STEPS; i++) {
			int64_t other = longest[i];

			longest[i] = EEG_MAX(dur, other);
			dur = EEG_MIN(dur, other);
		}
	}
	return EEG_MAX(longest[STEPS - 1],
		       path->path_ns / SMALLEST_SHARE_DIVISOR);
}

static void put_step(int64_t ts, int64_t dur, char *text)
{
	char *lead = eeg_format("  %10.6f %8s  ", (double)ts / 1e9,
				eeg_duration_words(dur).text);

	eeg_put_line(lead, text);
	free(lead);
}

static void put_chain(const struct eeg_report *report,
		      const struct eeg_path *path)
{
	int64_t shortest = shortest_shown(report, path);
	size_t left = eeg_shown(report, SIZE_MAX, STEPS), skipped = 0;
	struct eeg_path_step rest = { 0 };

	puts("\nThe chain, from its start in seconds\n");
	for (size_t i = 0; i <= path->chain.count; i++) {
		const struct eeg_path_step *step =
			i < path->chain.count ? &path->chain.items[i] : NULL;
		char *who, *what;

		if (step && (step->dur < shortest || !left)) {
			rest = (struct eeg_path_step){
				.ts = skipped++ ? rest.ts : step->ts,
				.dur = rest.dur + step->dur
			};
			continue;
		}
		if (skipped)
			put_step(rest.ts, rest.dur,
				 eeg_format("... %s",
					    eeg_plural_words(skipped,
							     "shorter step",
							     "shorter steps")
						    .text));
		rest.dur = 0;
		skipped = 0;
		if (!step)
			break;
		left--;
		who = eeg_thread_words(report->trace, step->thread, step->ts);
		what = eeg_cause_words(report->trace,
				       &path->causes.items[step->cause]);
		put_step(step->ts, step->dur, eeg_format("%s: %s", who, what));
		free(who);
		free(what);
	}
	if (path->chain_is_cut)
		puts("  The chain is too long to list from its start; choose a "
		     "window.");
}

static void put_text(const struct eeg_report *report,
		     const struct eeg_path *path,
		     const eeg_diagnostics *diagnostics)
{
	char *who = eeg_thread_words(report->trace, path->last_thread,
				     path->end_ts);
	size_t shown = 0;

	if (!path->path_ns) {
		puts("Nothing ran in this part of the trace, so it has no "
		     "critical path.");
	} else {
		eeg_put_line("",
			     eeg_format("The critical path takes %s, and ends "
					"at %s in %s.",
					eeg_duration_words(path->path_ns).text,
					eeg_duration_words(path->end_ts).text,
					who));
		if (path->idle_ns)
			eeg_put_line(
				"",
				eeg_format(
					"It leaves out %s in which the next "
					"traced process had yet to be started.",
					eeg_duration_words(path->idle_ns)
						.text));
		putchar('\n');
		put_states(path);
		puts("\nCauses");
		while (shown < eeg_shown(report, path->causes.count, CAUSES) &&
		       (report->all || !shown ||
			path->causes.items[shown].ns >=
				path->path_ns / SMALLEST_SHARE_DIVISOR))
			put_cause(report, path, &path->causes.items[shown++]);
		eeg_put_rest(2, path->causes.count - shown, "smaller cause",
			     "smaller causes");
		put_chain(report, path);
	}
	eeg_put_doubts(path);
	eeg_put_diagnostics(diagnostics);
	free(who);
}

bool eeg_report_path(const struct eeg_report *report)
{
	struct eeg_path_query query = report->path;
	struct eeg_path path;
	eeg_diagnostics diagnostics;
	bool found;

	query.with_chain = true;
	found = eeg_find_path(&path, report->trace, report->selection, query);
	diagnostics =
		eeg_find_diagnostics(report->trace, report->selection, NULL);
	if (found && report->json) {
		eeg_begin_json(report);
		eeg_put_path_json(report->json, report->trace, &path);
		eeg_end_json(report, &diagnostics);
	} else if (found) {
		if (!query.tid && !query.event &&
		    eeg_accepts_connections(report->trace, path.last_thread))
			puts("This path ends in a server, and may show only "
			     "its idleness. For where its\nrequests' time "
			     "went, see eeg-report requests.\n");
		put_text(report, &path, &diagnostics);
	}
	eeg_diagnostics_free(&diagnostics);
	eeg_path_free(&path);
	return found;
}
