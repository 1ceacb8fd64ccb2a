/* SPDX-License-Identifier: Apache-2.0 */
/* The functions section. */
#include <inttypes.h>

#include "tools/analysis/functions.h"
#include "tools/analysis/workload.h"
#include "tools/render/grid.h"
#include "tools/render/text.h"
#include "tools/render/words.h"
#include "tools/report/parts.h"

/* How much is shown without --all. */
enum {
	FUNCTIONS = 20,
	SMALLEST_SHARE_DIVISOR = 200,
};

static struct eeg_words time_words(int64_t ns)
{
	return ns ? eeg_duration_words(ns) : eeg_short_format("-");
}

static struct eeg_words share_words(const struct eeg_path *path, int64_t ns)
{
	return eeg_share_words((uint64_t)ns, ns ? (uint64_t)path->path_ns : 0);
}

static void put_table(const struct eeg_report *report,
		      const struct eeg_path *path,
		      const struct eeg_functions *functions)
{
	struct eeg_grid grid = { .alignment = "rrrrrl" };
	size_t limit = eeg_shown(report, functions->all.count, FUNCTIONS),
	       shown = 0;

	eeg_grid_row(&grid, "own", "", "inclusive", "", "exclusive",
		     "function");
	eeg_for_each(function, &functions->all) {
		char *name;

		if (shown == limit ||
		    (!report->all && shown &&
		     function->inclusive_ns <
			     path->path_ns / SMALLEST_SHARE_DIVISOR))
			continue;
		shown++;
		name = eeg_function_words(function);
		eeg_grid_row(&grid, time_words(function->own_ns).text,
			     share_words(path, function->own_ns).text,
			     time_words(function->inclusive_ns).text,
			     share_words(path, function->inclusive_ns).text,
			     time_words(function->exclusive_ns).text, name);
		free(name);
	}
	eeg_grid_print(&grid, stdout, 2);
	eeg_put_rest(2, functions->all.count - shown, "smaller function",
		     "smaller functions");
}

static void put_remainder(const struct eeg_path *path, int64_t ns,
			  const char *what)
{
	if (ns)
		eeg_put_line("  ",
			     eeg_format("%s (%s) %s.",
					eeg_duration_words(ns).text,
					share_words(path, ns).text, what));
}

static void put_text(const struct eeg_report *report,
		     const struct eeg_path *path,
		     const struct eeg_functions *functions, bool is_cpu_time)
{
	if (!path->path_ns) {
		puts(is_cpu_time ?
			     "No thread computed in this part of the trace." :
			     "Nothing ran in this part of the trace, so it has "
			     "no "
			     "critical path.");
		return;
	}
	eeg_put_line(
		"",
		eeg_format(
			is_cpu_time ?
				"The critical path says little here, so this "
				"is the CPU time of all threads: %s. %s" :
				"The critical path takes %s, running or "
				"waiting. %s",
			eeg_duration_words(path->path_ns).text,
			"A function's own time includes the libraries that it "
			"calls."));
	if (functions->all.count) {
		putchar('\n');
		put_table(report, path, functions);
	}
	if (functions->unseen_ns || functions->stackless_ns)
		putchar('\n');
	put_remainder(path, functions->unseen_ns,
		      "is unseen: it lies between calls, and no sample fell "
		      "there");
	put_remainder(path, functions->stackless_ns,
		      "has no stack, as in a process's start or in the "
		      "recorder");
}

static void put_json(struct eeg_json *json, const struct eeg_path *path,
		     const struct eeg_functions *functions)
{
	eeg_json_int(json, "path_ns", path->path_ns);
	eeg_json_int(json, "unseen_ns", functions->unseen_ns);
	eeg_json_int(json, "stackless_ns", functions->stackless_ns);
	eeg_json_open_array(json, "functions");
	eeg_for_each(function, &functions->all) {
		eeg_json_open_object(json, NULL);
		eeg_json_text(json, "function", function->name);
		eeg_json_text(json, "module", function->module);
		eeg_json_text(json, "file", function->file);
		eeg_json_uint(json, "line", function->line);
		eeg_json_int(json, "own_ns", function->own_ns);
		eeg_json_int(json, "inclusive_ns", function->inclusive_ns);
		eeg_json_int(json, "exclusive_ns", function->exclusive_ns);
		eeg_json_int(json, "running_ns", function->running_ns);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
	eeg_put_doubts_field(json, path);
}

bool eeg_report_functions(const struct eeg_report *report)
{
	struct eeg_functions functions;
	struct eeg_path path;
	bool is_cpu_time;

	if (!eeg_find_unit_path(&path, report->trace, report->selection,
				report->path)) {
		eeg_path_free(&path);
		return false;
	}
	is_cpu_time = !report->path.tid && !report->path.event &&
		      eeg_swap_path_for_samples(&path, report->trace,
						report->selection);
	functions = eeg_find_functions(report->trace, &path);
	if (report->json) {
		eeg_begin_json(report);
		eeg_json_bool(report->json, "is_cpu_time", is_cpu_time);
		put_json(report->json, &path, &functions);
	} else {
		put_text(report, &path, &functions, is_cpu_time);
		eeg_put_doubts(&path);
	}
	eeg_end_section(report);
	eeg_list_free(&functions.all);
	eeg_path_free(&path);
	return true;
}
