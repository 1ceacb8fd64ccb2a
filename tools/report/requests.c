/* SPDX-License-Identifier: Apache-2.0 */
/* The requests section. */
#include <inttypes.h>

#include "format/attributes.h"
#include "tools/analysis/stacks.h"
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
	SERVICES = 2,
	FRAMES = 4,
	BLAME_STEPS = 3000000,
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

	puts("\nLatency, from each request's arrival\n");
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
	if ((eeg_protocol_is_http(request->protocol) ||
	     (request->protocol == EEG_PROTOCOL_GRPC && request->status)) &&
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
			text_of(requests, request->behind_operation, ""));
	if (!request->first_note)
		return;
	fputs("; tags ", out);
	eeg_put_request_tags(&(struct eeg_json){ .out = out }, NULL, requests,
			     request);
}

static void put_tree(const struct eeg_report *report,
		     const struct eeg_requests *requests, uint32_t root)
{
	int64_t start = eeg_start_of(&requests->all.items[root]);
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
			depth ? eeg_duration_words(eeg_start_of(request) -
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

/* Of one request, down to the user's own code. */
static void put_frames(const struct eeg_report *report, const char *title,
		       eeg_ref stack)
{
	struct eeg_frame_walk own;

	if (!eeg_find_own_frame(&own, report->trace, stack))
		return;
	if (title)
		printf("    %s:\n", title);
	eeg_put_frames(report, stack,
		       report->request ?
			       EEG_MAX((unsigned)own.count + 1, FRAMES) :
			       FRAMES);
}

static void put_cause(const struct eeg_report *report,
		      const struct eeg_path *path,
		      const struct eeg_cause *cause, bool with_stacks)
{
	const struct eeg_site *sites = report->trace->sites.rows;
	eeg_ref waiter = cause->gate.site ? cause->gate.site : cause->asker;
	char *who = eeg_thread_words(report->trace, cause->thread,
				     cause->longest.ts),
	     *what = eeg_cause_words(report->trace, cause),
	     *place = eeg_stack_words(report->trace, sites[waiter].stack),
	     *asker = eeg_format_if(place, ", for %s", place),
	     *queued = eeg_format_if(cause->queued_ns >
					     cause->ns / SMALLEST_SHARE_DIVISOR,
				     "; %s of it while queued",
				     eeg_duration_words(cause->queued_ns).text);

	eeg_put_line("    - ",
		     eeg_format("%s (%s) %s; %s%s%s",
				eeg_duration_words(cause->ns).text,
				eeg_share_words((uint64_t)cause->ns,
						(uint64_t)path->path_ns)
					.text,
				what, who, asker, queued));
	if (with_stacks) {
		put_frames(report, NULL, cause->stack);
		put_frames(report, "called from",
			   cause->asker == cause->gate.site ?
				   0 :
				   sites[cause->asker].stack);
		put_frames(report, "waited for in",
			   sites[cause->gate.site].stack);
	}
	free(who);
	free(what);
	free(place);
	free(asker);
	free(queued);
}

static void put_causes(const struct eeg_report *report,
		       const struct eeg_path *path, bool with_stacks)
{
	for (size_t i = 0; i < eeg_shown(report, path->causes.count, CAUSES);
	     i++)
		if (!i || report->all ||
		    path->causes.items[i].ns >
			    path->path_ns / SMALLEST_SHARE_DIVISOR)
			put_cause(report, path, &path->causes.items[i],
				  with_stacks);
}

static void put_closely(const struct eeg_report *report,
			const struct eeg_requests *requests, uint32_t index)
{
	const struct eeg_served *request = &requests->all.items[index];
	struct eeg_path path;
	eeg_legs legs = { 0 };

	eeg_find_legs(&legs, requests, index);
	eeg_find_request_path(&path, requests, &index, 1,
			      (struct eeg_path_query){ .with_chain = true });
	if (report->json) {
		eeg_json_open_object(report->json, NULL);
		eeg_put_path_json(report->json, report->trace, &path);
		eeg_put_legs_json(report->json, requests, &legs);
		eeg_json_uint(report->json, "id", request->id);
		eeg_json_close_object(report->json);
	} else {
		printf("\n  #%" PRIu32 ", at %.6f s\n", request->id,
		       (double)eeg_start_of(request) / 1e9);
		put_tree(report, requests, index);
		puts("    Its critical path:");
		put_causes(report, &path, report->request);
	}
	eeg_path_free(&path);
	eeg_list_free(&legs);
}

static void put_average(const struct eeg_report *report,
			const struct eeg_requests *requests,
			const struct eeg_service *service)
{
	struct eeg_blame blame;

	eeg_blame_service(&blame, requests, service, BLAME_STEPS);
	if (report->json) {
		eeg_json_open_object(report->json, NULL);
		eeg_json_text(report->json, "service",
			      text_of(requests, service->name, ""));
		eeg_put_path_json(report->json, report->trace, &blame.path);
		eeg_json_close_object(report->json);
	} else {
		putchar('\n');
		eeg_put_line(
			"",
			eeg_format(
				"Where the average request to %s spent its %s",
				text_of(requests, service->name, ""),
				eeg_duration_words(blame.path.path_ns).text));
		putchar('\n');
		put_causes(report, &blame.path, true);
	}
	eeg_blame_free(&blame);
}

static void put_averages(const struct eeg_report *report,
			 const struct eeg_requests *requests)
{
	size_t shown = 0;

	eeg_for_each(service, &requests->services)
		if (service->audience != EEG_AUDIENCE_NONE &&
		    service->total_ns &&
		    shown++ < eeg_shown(report, SIZE_MAX, SERVICES))
			put_average(report, requests, service);
}

static void put_overview(const struct eeg_report *report,
			 const struct eeg_requests *requests)
{
	const uint64_t *links = requests->by_parentage;
	char *sampled = eeg_format_if(
		requests->kept_trees < requests->trees,
		" The sampling keeps %s; the figures cover all.",
		eeg_plural_words(requests->kept_trees, "tree", "trees").text);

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
	put_averages(report, requests);
	if (requests->contrasts.count)
		puts("\nHow slow requests differ");
	for (size_t i = 0;
	     i < eeg_shown(report, requests->contrasts.count, CONTRASTS); i++)
		put_contrast(report, requests, &requests->contrasts.items[i]);
	if (requests->roots.count)
		puts("\nThe slowest, with each call's start and latency "
		     "(--request ID shows any)");
}

static void put_trees(void *json, const struct eeg_requests *batch)
{
	eeg_for_each(root, &batch->roots)
		eeg_put_tree_json(json, NULL, batch, *root);
}

static void put_requests(const struct eeg_report *report,
			 const struct eeg_requests *requests)
{
	const uint32_t *roots =
		report->request ? &requests->wanted : requests->roots.items;
	size_t count = report->request ? 1 : requests->roots.count;

	if (report->json) {
		if (report->request)
			eeg_put_tree_json(report->json, NULL, requests, *roots);
		eeg_json_close_array(report->json);
		eeg_put_request_figures_json(report->json, requests);
		eeg_json_open_array(report->json, "averages");
		put_averages(report, requests);
		eeg_json_close_array(report->json);
		eeg_json_open_array(report->json, "slowest");
	} else if (!requests->trees) {
		puts("No connection in this trace carried a request and its "
		     "answer.");
	} else if (!report->request) {
		put_overview(report, requests);
	}
	for (size_t i = 0;
	     i < EEG_MIN(count, report->all ? SLOWEST_OF_ALL : SLOWEST); i++)
		put_closely(report, requests, roots[i]);
	if (report->json)
		eeg_json_close_array(report->json);
}

static void begin_json(const struct eeg_report *report)
{
	eeg_begin_json(report);
	eeg_json_open_array(report->json, "requests");
}

bool eeg_report_requests(const struct eeg_report *report)
{
	bool streams = report->json && !report->request;
	struct eeg_requests requests;
	eeg_diagnostics diagnostics;

	if (streams)
		begin_json(report);
	eeg_find_requests(
		&requests, report->trace, report->selection,
		(struct eeg_request_query){ report->sampling, report->request,
					    streams ? put_trees : NULL,
					    .context = report->json });
	if (report->request && !requests.wanted) {
		eeg_requests_free(&requests);
		return eeg_fail(report->trace,
				"--request %" PRIu64
				": the trace has no such request",
				report->request);
	}
	if (report->json && !streams)
		begin_json(report);
	diagnostics =
		eeg_find_diagnostics(report->trace, report->selection, NULL);
	eeg_add_request_diagnostics(&diagnostics, &requests);
	put_requests(report, &requests);
	if (report->json)
		eeg_end_json(report, &diagnostics);
	else
		eeg_put_diagnostics(&diagnostics);
	eeg_diagnostics_free(&diagnostics);
	eeg_requests_free(&requests);
	return true;
}
