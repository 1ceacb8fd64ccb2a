/* SPDX-License-Identifier: Apache-2.0 */
/* The requests section. */
#include <inttypes.h>

#include "format/attributes.h"
#include "tools/render/grid.h"
#include "tools/render/text.h"
#include "tools/render/words.h"
#include "tools/report/parts.h"

/* How much is shown without --all. */
enum {
	OPERATIONS = 15,
	CONTRASTS = 3,
	DIFFERENCES = 3,
	SLOWEST = 3,
	SLOWEST_OF_ALL = 10,
	TREE_ROWS = 20,
	CAUSES = 3,
	SMALLEST_SHARE_DIVISOR = 20,
};

static const char *text_of(const struct eeg_requests *requests, eeg_ref string,
			   const char *otherwise)
{
	return string ? eeg_string(requests->trace, string) : otherwise;
}

static void put_row(struct eeg_grid *grid, const char *first,
		    const char *second, const struct eeg_histogram *latency,
		    uint64_t errors)
{
	eeg_grid_row(grid, first, second, eeg_count_words(latency->count).text,
		     errors ? eeg_count_words(errors).text : "",
		     eeg_duration_words(eeg_percentile(latency, 50)).text,

		     eeg_duration_words(eeg_percentile(latency, 99)).text,
		     eeg_duration_words(latency->max).text);
}

static void put_tables(const struct eeg_report *report,
		       const struct eeg_requests *requests)
{
	struct eeg_grid grid = { .alignment = "llrrrrr" };
	size_t shown =
		eeg_shown(report, requests->operations.count, OPERATIONS);

	puts("\nLatency, as callers saw it\n");
	eeg_grid_row(&grid, "service", "operation", "count", "errors", "p50",
		     "p99", "max");
	for (const struct eeg_operation *each = requests->operations.items;
	     each < requests->operations.items + shown; each++)
		put_row(&grid, text_of(requests, each->service, ""),
			text_of(requests, each->name, "-"), &each->latency,
			each->errors + each->unanswered);
	eeg_grid_print(&grid, stdout, 2);
	eeg_put_rest(2, requests->operations.count - shown, "operation",
		     "operations");
	puts("\nWho calls whom\n");
	shown = eeg_shown(report, requests->edges.count, OPERATIONS);
	eeg_grid_row(&grid, "from", "to", "count", "errors", "p50", "p99",
		     "max");
	for (const struct eeg_service_edge *each = requests->edges.items;
	     each < requests->edges.items + shown; each++)
		put_row(&grid, text_of(requests, each->from, "(untraced)"),
			text_of(requests, each->to, ""), &each->latency,
			each->errors);
	eeg_grid_print(&grid, stdout, 2);
	eeg_put_rest(2, requests->edges.count - shown, "pair", "pairs");
}

/* "GET /cart at nginx:80". */
static char *words_of(const struct eeg_requests *requests, eeg_ref operation,
		      eeg_ref service)
{
	return eeg_format("%s at %s", text_of(requests, operation, "a request"),
			  text_of(requests, service, ""));
}

static char *kind_words(const struct eeg_requests *requests, uint32_t kind)
{
	return words_of(requests, requests->operations.items[kind].name,
			requests->operations.items[kind].service);
}

static void put_contrast(const struct eeg_report *report,
			 const struct eeg_requests *requests,
			 const struct eeg_contrast *contrast)
{
	static const char *const parts[EEG_LEG_TYPES] = {
		"in the queue of", "in the server's own time for",
		"on the way back from", "waiting for"
	};
	char *what = kind_words(requests, contrast->kind);

	putchar('\n');
	eeg_put_line(
		"  ",
		eeg_format("For %s, the slowest %s %s, against a typical %s:",
			   what,
			   contrast->slow_trees > 1 ?
				   eeg_plural_words(contrast->slow_trees, "",
						    "take")
					   .text :
				   "takes",
			   eeg_duration_words(contrast->slow_ns).text,
			   eeg_duration_words(contrast->typical_ns).text));
	free(what);
	for (size_t i = 0;
	     i < eeg_shown(report, contrast->differences.count, DIFFERENCES);
	     i++) {
		const struct eeg_difference *difference =
			&contrast->differences.items[i];
		int64_t more_ns =
			(int64_t)(difference->slow_ns - difference->typical_ns);
		char *counts;

		if (more_ns <=
		    (report->all || !i ?
			     0 :
			     (contrast->slow_ns - contrast->typical_ns) /
				     SMALLEST_SHARE_DIVISOR))
			break;
		what = kind_words(requests, difference->kind);
		counts = eeg_format_if(difference->slow_count >=
					       difference->typical_count + 0.5,
				       " (%.1f of them, against %.1f)",
				       difference->slow_count,
				       difference->typical_count);
		eeg_put_line("    - ",
			     eeg_format("%s more %s %s%s",
					eeg_duration_words(more_ns).text,
					parts[difference->type], what, counts));
		free(what);
		free(counts);
	}
}

static void put_remarks(FILE *out, const struct eeg_requests *requests,
			const struct eeg_served *request)
{
	const struct eeg_served *behind = &requests->all.items[request->behind];

	if (request->protocol == EEG_PROTOCOL_HTTP &&
	    request->status != EEG_NO_STATUS)
		fprintf(out, ", status %" PRId32, request->status);
	else if (eeg_has_failed(request))
		fputs(", failed", out);
	fputs(eeg_is_answered(request) ? "" : ", unanswered", out);
	fputs(request->parentage == EEG_PARENT_INFERRED	 ? " (inferred)" :
	      request->parentage == EEG_PARENT_AMBIGUOUS ? " (unattached)" :
							   "",
	      out);
	if (eeg_queued_ns(request) > eeg_latency_of(request) / 2 ||
	    request->behind_ns >
		    eeg_latency_of(request) / SMALLEST_SHARE_DIVISOR)
		fprintf(out, "; queued %s",
			eeg_duration_words(eeg_queued_ns(request)).text);
	if (request->behind_ns >
	    eeg_latency_of(request) / SMALLEST_SHARE_DIVISOR)
		fprintf(out, ", %s of it behind #%" PRIu32 " %s",
			eeg_duration_words(request->behind_ns).text,
			request->behind,
			text_of(requests, behind->operation, ""));
	if (!request->first_note)
		return;
	fputs("; tags ", out);
	eeg_put_request_tags(&(struct eeg_json){ .out = out }, NULL, requests,
			     request);
}

static void put_tree(const struct eeg_report *report,
		     const struct eeg_requests *requests, uint32_t root)
{
	int64_t start = eeg_outer_end(&requests->all.items[root])->ts;
	size_t rows = 0, shown = eeg_shown(report, SIZE_MAX, TREE_ROWS), size;
	int depth = 0;

	for (uint32_t index = root; index;
	     index = eeg_next_in_tree(requests, root, index, &depth)) {
		const struct eeg_served *request = &requests->all.items[index];
		char *lead, *text, *what;
		FILE *out;

		if (rows++ >= shown)
			continue;
		lead = eeg_format(
			"  %8s %8s  %*s",
			depth ? eeg_duration_words(eeg_outer_end(request)->ts -
						   start)
					.text :
				"",
			eeg_duration_words(eeg_latency_of(request)).text,
			2 * EEG_MIN(depth, TREE_ROWS / 2), "");
		what = words_of(requests, request->operation, request->service);
		out = eeg_open_text(&text, &size);
		fputs(what, out);
		if (request->server.thread && requests->trace->hosts.count > 2)
			fprintf(out, " on %s",
				eeg_host_name(
					requests->trace,
					eeg_process_of(requests->trace,
						       request->server.thread)
						->host));
		put_remarks(out, requests, request);
		fclose(out);
		eeg_put_line(lead, text);
		free(lead);
		free(what);
	}
	eeg_put_rest(4, rows - EEG_MIN(rows, shown), "request", "requests");
}

static void put_causes(const struct eeg_report *report,
		       const struct eeg_path *path)
{
	puts("    Its critical path:");
	for (size_t i = 0; i < eeg_shown(report, path->causes.count, CAUSES);
	     i++) {
		const struct eeg_cause *cause = &path->causes.items[i];
		char *who = eeg_thread_words(report->trace, cause->thread,
					     cause->longest.ts),
		     *what = eeg_cause_words(report->trace, cause);

		if (!i || report->all ||
		    cause->ns > path->path_ns / SMALLEST_SHARE_DIVISOR)
			eeg_put_line(
				"    - ",
				eeg_format(
					"%s (%s) %s; %s",
					eeg_duration_words(cause->ns).text,
					eeg_share_words((uint64_t)cause->ns,
							(uint64_t)path->path_ns)
						.text,
					what, who));
		free(who);
		free(what);
	}
}

static bool put_closely(const struct eeg_report *report,
			const struct eeg_requests *requests, uint32_t index)
{
	struct eeg_path path;
	eeg_legs legs = { 0 };
	bool found;

	eeg_find_legs(&legs, requests, index);
	found = eeg_find_request_path(&path, report->trace, &legs);
	if (found && report->json) {
		eeg_json_open_object(report->json, NULL);
		eeg_put_path_json(report->json, report->trace, &path);
		eeg_put_legs_json(report->json, &legs);
		eeg_json_uint(report->json, "id", index);
		eeg_json_close_object(report->json);
	} else if (found) {
		printf("\n  #%" PRIu32 ", at %.6f s\n", index,
		       (double)eeg_outer_end(&requests->all.items[index])->ts /
			       1e9);
		put_tree(report, requests, index);
		put_causes(report, &path);
	}
	eeg_path_free(&path);
	eeg_list_free(&legs);
	return found;
}

static void put_overview(const struct eeg_report *report,
			 const struct eeg_requests *requests)
{
	const uint64_t *links = requests->by_parentage;
	char *sampled = eeg_format_if(
		requests->roots.count < requests->trees,
		" The sampling keeps %s; the figures cover all.",
		eeg_plural_words(requests->roots.count, "tree", "trees").text);

	eeg_put_line(
		"",
		eeg_format(
			"%s in %s. Links to a parent: %s certain, %s inferred, "
			"and %s left unattached.%s",
			eeg_plural_words(requests->trees +
						 links[EEG_PARENT_CERTAIN] +
						 links[EEG_PARENT_INFERRED],
					 "request", "requests")
				.text,
			eeg_plural_words(requests->trees, "tree", "trees").text,
			eeg_count_words(links[EEG_PARENT_CERTAIN]).text,
			eeg_count_words(links[EEG_PARENT_INFERRED]).text,
			eeg_count_words(links[EEG_PARENT_AMBIGUOUS]).text,
			sampled));
	free(sampled);
	put_tables(report, requests);
	if (requests->contrasts.count)
		puts("\nHow slow requests differ");
	for (size_t i = 0;
	     i < eeg_shown(report, requests->contrasts.count, CONTRASTS); i++)
		put_contrast(report, requests, &requests->contrasts.items[i]);
	if (requests->roots.count)
		puts("\nThe slowest, with each call's start and latency "
		     "(--request ID shows any)");
}

static bool put_requests(const struct eeg_report *report,
			 const struct eeg_requests *requests)
{
	uint32_t chosen = (uint32_t)report->request;
	const uint32_t *roots = chosen ? &chosen : requests->roots.items;
	size_t count = chosen ? 1 : requests->roots.count;
	bool done = true;

	if (report->json) {
		eeg_begin_json(report);
		eeg_json_open_array(report->json, "requests");
		for (size_t i = 0; i < count; i++)
			eeg_put_tree_json(report->json, NULL, requests,
					  roots[i]);
		eeg_json_close_array(report->json);
		eeg_put_request_figures_json(report->json, requests);
		eeg_json_open_array(report->json, "slowest");
	} else if (!requests->trees) {
		puts("No connection in this trace carried a request and its "
		     "answer.");
	} else if (!chosen) {
		put_overview(report, requests);
	}
	for (size_t i = 0;
	     done && i < EEG_MIN(count, report->all ? SLOWEST_OF_ALL : SLOWEST);
	     i++)
		done = put_closely(report, requests, roots[i]);
	if (report->json)
		eeg_json_close_array(report->json);
	return done;
}

bool eeg_report_requests(const struct eeg_report *report)
{
	struct eeg_requests requests;
	eeg_diagnostics diagnostics;
	bool done;

	eeg_find_requests(&requests, report->trace, report->selection,
			  report->sampling);
	diagnostics =
		eeg_find_diagnostics(report->trace, report->selection, NULL);
	eeg_add_request_diagnostics(&diagnostics, &requests);
	if (report->request >= requests.all.count ||
	    (report->request &&
	     !requests.all.items[report->request].is_selected))
		done = eeg_fail(report->trace,
				"--request %" PRIu64
				": the trace has no such request",
				report->request);
	else
		done = put_requests(report, &requests);
	if (done && report->json)
		eeg_end_json(report, &diagnostics);
	else if (done)
		eeg_put_diagnostics(&diagnostics);
	eeg_diagnostics_free(&diagnostics);
	eeg_requests_free(&requests);
	return done;
}
