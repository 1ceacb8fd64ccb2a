/* SPDX-License-Identifier: Apache-2.0 */
/* The diff section. */
#include <inttypes.h>

#include "tools/analysis/diff.h"
#include "tools/render/grid.h"
#include "tools/render/show.h"
#include "tools/render/text.h"
#include "tools/render/words.h"
#include "tools/report/parts.h"

/* How much is shown without --all. */
enum {
	CHANGES = 4,
	FRAMES = 5,
	SMALLEST_SHARE_DIVISOR = 200,
};

static struct eeg_words change_words(int64_t before, int64_t after)
{
	struct eeg_words words;

	snprintf(words.text, sizeof(words.text), "%s%.60s",
		 after > before ? "+" : "",
		 eeg_duration_words(after - before).text);
	return words;
}

static void put_states(const struct eeg_path *before,
		       const struct eeg_path *after)
{
	struct eeg_grid grid = { .alignment = "lrrr" };

	eeg_grid_row(&grid, "on the path", "first", "second", "change");
	for (int state = 0; state < EEG_STATES; state++)
		if (before->state_ns[state] || after->state_ns[state])
			eeg_grid_row(
				&grid, eeg_state_words(state),
				eeg_duration_words(before->state_ns[state])
					.text,
				eeg_duration_words(after->state_ns[state]).text,
				change_words(before->state_ns[state],
					     after->state_ns[state])
					.text);
	eeg_grid_print(&grid, stdout, 2);
}

static void put_changes(const struct eeg_report *report,
			const eeg_changes *changes, bool are_causes,
			int64_t smallest_ns)
{
	size_t shown = 0;

	puts(are_causes ? "\nBy cause on the critical path" :
			  "\nBy stack, on the path or not");
	for (; shown < eeg_shown(report, changes->count, CHANGES); shown++) {
		const struct eeg_change *change = &changes->items[shown];
		eeg_ref waiter = change->example.gate.site ?
					 change->example.gate.site :
					 change->example.asker;
		struct eeg_report of_run = *report;
		char *what;

		if (!report->all &&
		    llabs(change->ns[1] - change->ns[0]) <= smallest_ns)
			break;
		what = are_causes ?
			       eeg_cause_words(change->trace,
					       &change->example) :
			       eeg_format("in %s (from %" PRIu64 " to %" PRIu64
					  " calls)",
					  eeg_site_name(change->trace,
							change->example.site),
					  change->counts[0], change->counts[1]);
		putchar('\n');
		eeg_put_line(
			"  ",
			eeg_format(
				"%s, from %s to %s: %s %s",
				change_words(change->ns[0], change->ns[1]).text,
				eeg_duration_words(change->ns[0]).text,
				eeg_duration_words(change->ns[1]).text,
				eeg_string(change->trace,
					   change->trace->processes
						   .rows[change->process]
						   .name),
				what));
		of_run.trace = change->trace == report->trace ? report->trace :
								report->second;
		eeg_put_frames(&of_run, change->example.stack, FRAMES);
		if (waiter) {
			puts("    which kept this waiting:");
			eeg_put_frames(&of_run,
				       change->trace->sites.rows[waiter].stack,
				       FRAMES);
		}
		free(what);
	}
	eeg_put_rest(2, changes->count - shown, "smaller change",
		     "smaller changes");
}

static void put_changes_json(struct eeg_json *json, const eeg_changes *changes,
			     bool are_causes)
{
	eeg_json_open_array(json, are_causes ? "causes" : "stacks");
	eeg_for_each(change, changes) {
		const struct eeg_trace *trace = change->trace;
		eeg_ref name = trace->processes.rows[change->process].name;

		eeg_json_open_object(json, NULL);
		eeg_json_text(json, "process", eeg_string(trace, name));
		eeg_json_int(json, "a_ns", change->ns[0]);
		eeg_json_int(json, "b_ns", change->ns[1]);
		eeg_json_int(json, "delta_ns", change->ns[1] - change->ns[0]);
		if (are_causes) {
			eeg_put_cause_fields(json, trace, &change->example);
		} else {
			eeg_json_uint(json, "a_count", change->counts[0]);
			eeg_json_uint(json, "b_count", change->counts[1]);
			eeg_json_text(
				json, "name",
				eeg_site_name(trace, change->example.site));
			eeg_put_stack_json(json, "stack", trace,
					   change->example.stack);
		}
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
}

/* Of both runs, each with the word for its run before it. */
static eeg_diagnostics lacks_of(const struct eeg_report *report,
				const struct eeg_run *runs)
{
	eeg_diagnostics all = { 0 };

	for (int run = 0; run < 2; run++) {
		eeg_diagnostics diagnostics = eeg_find_diagnostics(
			runs[run].trace, report->selection, &runs[run].summary);

		eeg_for_each(lack, &diagnostics)
			eeg_list_add(&all, (struct eeg_diagnostic){
						   lack->kind,
						   eeg_format("%s: %s",
							      run ? "Second" :
								    "First",
							      lack->text),
						   lack->serious });
		eeg_diagnostics_free(&diagnostics);
	}
	return all;
}

bool eeg_report_diff(const struct eeg_report *report)
{
	struct eeg_run runs[2] = { { .trace = report->trace },
				   { .trace = report->second } };
	const struct eeg_path *before, *after;
	struct eeg_diff diff;
	eeg_diagnostics diagnostics;

	eeg_compare_runs(&diff, runs, report->selection);
	before = runs[0].path;
	after = runs[1].path;
	diagnostics = lacks_of(report, runs);
	if (report->json) {
		eeg_begin_json(report);
		eeg_json_text(report->json, "unit",
			      before->is_request ? "request" : "job");
		eeg_json_int(report->json, "a_path_ns", before->path_ns);
		eeg_json_int(report->json, "b_path_ns", after->path_ns);
		eeg_json_int(report->json, "delta_ns",
			     after->path_ns - before->path_ns);
		put_changes_json(report->json, &diff.causes, true);
		put_changes_json(report->json, &diff.stacks, false);
		eeg_end_json(report, &diagnostics);
	} else {
		int64_t smallest_ns = EEG_MAX(before->path_ns, after->path_ns) /
				      SMALLEST_SHARE_DIVISOR;

		printf("The %s went from %s to %s (%s).\n\n",
		       before->is_request ? "average request" : "critical path",
		       eeg_duration_words(before->path_ns).text,
		       eeg_duration_words(after->path_ns).text,
		       change_words(before->path_ns, after->path_ns).text);
		put_states(before, after);
		put_changes(report, &diff.causes, true, smallest_ns);
		/* Totals over the runs would compare their loads, and their
		 * idleness. */
		if (!before->is_request || report->all)
			put_changes(report, &diff.stacks, false, smallest_ns);
		eeg_put_diagnostics(&diagnostics);
	}
	eeg_diagnostics_free(&diagnostics);
	eeg_diff_free(&diff, runs);
	return true;
}
