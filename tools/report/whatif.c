/* SPDX-License-Identifier: Apache-2.0 */
/* The whatif section. */
#include "tools/analysis/whatif.h"
#include "tools/report/parts.h"

/* A smaller share of the time that was cut goes unsaid. */
#define DOUBT_DIVISOR 10

static void put_text(const struct eeg_whatif *whatif,
		     const struct eeg_path *path)
{
	int64_t saved_ns = whatif->before_ns - whatif->after_ns;

	eeg_put_line("",
		     eeg_format("The %s took %s, and would take about %s.",
				whatif->is_of_steps ? "average step" :
						      eeg_extent_words(path),
				eeg_duration_words(whatif->before_ns).text,
				eeg_duration_words(whatif->after_ns).text));
	if (!whatif->cut_ns)
		puts(path->is_request ?
			     "No request waited for any of that time." :
			     "None of that time is in a thread that the end of "
			     "the run depended on.");
	else if (saved_ns < whatif->cut_ns / 2)
		eeg_put_line("",
			     eeg_format("Of the %s that would go, %s would be "
					"saved. The rest ran beside other work "
					"that takes as long.",
					eeg_duration_words(whatif->cut_ns).text,
					eeg_duration_words(saved_ns).text));
	if (path->has_awaits && !path->is_request && saved_ns)
		eeg_put_line("",
			     eeg_format("That is at best: other tasks of the "
					"event loop may take nearly as long."));
	if (whatif->unseen_ns > whatif->cut_ns / DOUBT_DIVISOR)
		eeg_put_line(
			"",
			eeg_format("%s of what would go is running time that "
				   "no sample shows, and is known only by the "
				   "call beside it.",
				   eeg_duration_words(whatif->unseen_ns).text));
}

static void put_json(const struct eeg_report *report,
		     const struct eeg_whatif *whatif,
		     const struct eeg_path *path)
{
	eeg_begin_json(report);
	eeg_json_text(report->json, "unit",
		      whatif->is_of_steps ? "step" :
		      path->is_request	  ? "request" :
					    "job");
	eeg_json_int(report->json, "before_ns", whatif->before_ns);
	eeg_json_int(report->json, "after_ns", whatif->after_ns);
	eeg_json_int(report->json, "cut_ns", whatif->cut_ns);
	eeg_json_int(report->json, "unseen_ns", whatif->unseen_ns);
}

static bool refuse(struct eeg_trace *trace, const char *function)
{
	const char *like = eeg_function_like(trace, function);

	return eeg_fail(trace,
			like ? "%s: no stack in the trace has that function; "
			       "there is %s" :
			       "%s: no stack in the trace has that function",
			function, like);
}

/* False if the job has no steady steps, or none of that time is in them. */
static bool replay_steps(struct eeg_whatif *whatif,
			 const struct eeg_report *report,
			 const struct eeg_path *job)
{
	struct eeg_steps steps;
	struct eeg_pace pace;

	eeg_find_steps(&steps, report->trace, report->selection);
	eeg_find_pace(&pace, report->trace, &steps, job);
	if (pace.count)
		eeg_replay(whatif, report->trace, &pace.steady.path);
	whatif->is_of_steps = pace.count && whatif->cut_ns;
	if (whatif->is_of_steps) {
		whatif->before_ns /= (int64_t)pace.count;
		whatif->after_ns /= (int64_t)pace.count;
		whatif->cut_ns /= (int64_t)pace.count;
		whatif->unseen_ns /= (int64_t)pace.count;
	}
	eeg_pace_free(&pace);
	eeg_steps_free(&steps);
	return whatif->is_of_steps;
}

bool eeg_report_whatif(const struct eeg_report *report)
{
	struct eeg_whatif whatif = {
		.cuts = eeg_alloc(report->trace->sites.count, sizeof(float))
	};
	struct eeg_path path = { 0 };
	bool done = true;

	eeg_for_each(change, &report->changes)
		done = done &&
		       (eeg_cut_function(whatif.cuts, report->trace,
					 change->function, change->share) ||
			refuse(report->trace, change->function));
	done = done && eeg_find_unit_path(&path, report->trace,
					  report->selection, report->path);
	if (done) {
		if (path.is_request || report->path.tid || report->path.event ||
		    !replay_steps(&whatif, report, &path))
			eeg_replay(&whatif, report->trace, &path);
		if (report->json)
			put_json(report, &whatif, &path);
		else
			put_text(&whatif, &path);
		eeg_end_section(report);
	}
	eeg_path_free(&path);
	free(whatif.cuts);
	return done;
}
