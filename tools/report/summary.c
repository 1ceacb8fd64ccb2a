/* SPDX-License-Identifier: Apache-2.0 */
/* The summary, as text. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "tools/render/grid.h"
#include "tools/render/show.h"
#include "tools/render/text.h"
#include "tools/render/words.h"
#include "tools/report/brief.h"
#include "tools/trace/frames.h"

/* How much is shown without --all. */
enum {
	PROCESSES = 6,
	THREAD_GROUPS = 4,
	CALLS = 6,
	STACKS = 4,
	SPANS = 10,
	UNFINISHED_STACKS = 2,
	FRAMES = 6,
	PEERS = 8,
	HOSTS = 16,
};

struct printer {
	const struct eeg_report *report;
	const struct eeg_trace *trace;
	struct eeg_summary summary;
};

/* A process's threads that have one name. */
struct thread_group {
	eeg_ref name;
	uint64_t threads;
	uint64_t calls;
	int64_t activity_ns[EEG_ACTIVITY_COUNT];
	int64_t recorder_ns;
};

typedef EEG_LIST(struct thread_group) thread_groups;

static void put_overview(const struct printer *printer)
{
	const struct eeg_overview *overview = eeg_overview(printer->trace);
	const struct eeg_summary *summary = &printer->summary;

	eeg_put_line(
		"", eeg_format("%s and %s in %s, out of a trace of %s on %s.",
			       eeg_plural_words(summary->call_count, "call",
						"calls")
				       .text,
			       eeg_plural_words(summary->messages, "message",
						"messages")
				       .text,
			       eeg_plural_words(summary->processes.count,
						"process", "processes")
				       .text,
			       eeg_duration_words(overview->end_ns -
						  overview->origin_ns)
				       .text,
			       eeg_plural_words(printer->trace->hosts.count - 1,
						"host", "hosts")
				       .text));
}

static int compare_groups(const void *left, const void *right)
{
	const struct thread_group *a = left, *b = right;

	return EEG_ORDER(b->calls, a->calls);
}

static thread_groups group_threads(const struct printer *printer,
				   eeg_ref process)
{
	struct eeg_map by_name = { 0 };
	thread_groups groups = { 0 };

	eeg_for_each_row(thread, &printer->trace->threads) {
		const struct eeg_thread_total *total =
			&printer->summary.threads[eeg_row_number(
				&printer->trace->threads, thread)];
		struct thread_group *group;

		if (thread->process != process ||
		    total->last_ts <= total->first_ts)
			continue;
		if (!eeg_map_get(&by_name, thread->name)) {
			eeg_list_add(&groups, (struct thread_group){
						      .name = thread->name });
			eeg_map_put(&by_name, thread->name, groups.count);
		}
		group = &groups.items[eeg_map_get(&by_name, thread->name) - 1];
		group->threads++;
		group->calls += total->calls;
		group->recorder_ns += total->recorder_ns;
		for (int i = 0; i < EEG_ACTIVITY_COUNT; i++)
			group->activity_ns[i] += total->activity_ns[i];
	}
	eeg_map_free(&by_name);
	eeg_list_sort(&groups, compare_groups);
	return groups;
}

/* Uses up the group's times. */
static void put_activities(const struct eeg_trace *trace,
			   struct thread_group *group)
{

	char *text = eeg_format(
		group->threads > 1 ? "threads %s (%" PRIu64 "):" : "thread %s:",
		eeg_string(trace, group->name), group->threads);
	double whole = (double)group->recorder_ns;

	for (int i = 0; i < EEG_ACTIVITY_COUNT; i++)
		whole += (double)group->activity_ns[i];
	for (int parts = 0; parts < EEG_ACTIVITY_COUNT; parts++) {
		int64_t *largest = group->activity_ns;
		char *before = text;

		for (int i = 1; i < EEG_ACTIVITY_COUNT; i++)
			largest = group->activity_ns[i] > *largest ?
					  &group->activity_ns[i] :
					  largest;
		if ((double)*largest <= whole / 100)
			break;
		text = eeg_format("%s%s %.0f%% %s", before, parts ? "," : "",
				  100 * (double)*largest / whole,
				  eeg_activity_words((enum eeg_activity)(
					  largest - group->activity_ns)));
		*largest = 0;
		free(before);
	}
	if ((double)group->recorder_ns > whole / 100) {
		char *before = text;

		text = eeg_format("%s%s %.0f%% in EEG's own recorder", before,
				  before[strlen(before) - 1] == ':' ? "" : ",",
				  100 * (double)group->recorder_ns / whole);
		free(before);
	}
	eeg_put_line("    ", text);
}

static void add_durations(struct eeg_grid *grid, const char *name,
			  uint64_t count, int64_t total_ns,
			  const struct eeg_histogram *durations)
{
	eeg_grid_row(grid, name, eeg_count_words(count).text,
		     eeg_duration_words(total_ns).text,
		     eeg_duration_words(eeg_percentile(durations, 50)).text,
		     eeg_duration_words(eeg_percentile(durations, 99)).text,
		     eeg_duration_words(durations->max).text);
}

static void put_calls(const struct printer *printer, eeg_ref process)
{
	struct eeg_grid grid = { .alignment = "lrrrrr" };
	size_t count;
	const struct eeg_call_total *calls =
		eeg_calls_of(&printer->summary, process, &count);

	if (!count)
		return;
	eeg_grid_row(&grid, "call", "count", "total", "p50", "p99", "max");
	for (size_t i = 0; i < eeg_shown(printer->report, count, CALLS); i++)
		add_durations(&grid, calls[i].name, calls[i].count,
			      calls[i].total_ns, &calls[i].durations);
	eeg_grid_print(&grid, stdout, 4);
	eeg_put_rest(4, count - eeg_shown(printer->report, count, CALLS),
		     "more call", "more calls");
}

static void put_process(const struct printer *printer,
			const struct eeg_process_total *total)
{
	const struct eeg_trace *trace = printer->trace;
	const struct eeg_process *process =
		&trace->processes.rows[total->process];
	thread_groups groups = group_threads(printer, total->process);
	char *name = eeg_process_words(trace, process);
	char *run = eeg_format(", run %" PRIu64, process->run);

	putchar('\n');
	eeg_put_line("  ", eeg_format("%s: %s, %s%s%s%s", name,
				      eeg_duration_words(process->end_ns -
							 process->start_ns)
					      .text,
				      eeg_plural_words(total->threads, "thread",
						       "threads")
					      .text,
				      eeg_overview(trace)->runs > 1 ? run : "",
				      process->tags ? ", " : "",
				      eeg_string(trace, process->tags)));
	groups.count = eeg_shown(printer->report, groups.count, THREAD_GROUPS);
	eeg_for_each(group, &groups)
		put_activities(trace, group);
	put_calls(printer, total->process);
	eeg_list_free(&groups);
	free(name);
	free(run);
}

static void put_processes(const struct printer *printer)
{
	size_t count = printer->summary.processes.count;

	puts("\nWhere the time went");
	for (size_t i = 0; i < eeg_shown(printer->report, count, PROCESSES);
	     i++)
		put_process(printer, &printer->summary.processes.items[i]);
	eeg_put_rest(2, count - eeg_shown(printer->report, count, PROCESSES),
		     "more process", "more processes");
}

static void put_spans(const struct printer *printer)
{
	const struct eeg_span_total *spans = printer->summary.spans.all.items;
	size_t count = printer->summary.spans.all.count;
	size_t shown = eeg_shown(printer->report, count, SPANS);
	struct eeg_grid grid = { .alignment = "lrrrrr" };

	if (!count)
		return;
	puts("\nSpans, each with the time of those inside it\n");
	eeg_grid_row(&grid, "span", "count", "total", "p50", "p99", "max");
	for (size_t i = 0; i < shown; i++)
		add_durations(&grid, spans[i].name,
			      spans[i].durations.count + spans[i].folded,
			      spans[i].total_ns, &spans[i].durations);
	eeg_grid_print(&grid, stdout, 2);
	eeg_put_rest(2, count - shown, "more name", "more names");
}

/* Idle threads wait longest of all, so calls that never returned stand apart.
 */
static void put_stacks(const struct printer *printer, bool unfinished,
		       const char *title)
{
	const struct eeg_trace *trace = printer->trace;
	size_t left = eeg_shown(printer->report, SIZE_MAX,
				unfinished ? UNFINISHED_STACKS : STACKS);
	size_t left_out = 0;

	eeg_for_each(stack, &printer->summary.stacks) {

		char *process;

		if (stack->unfinished != unfinished ||
		    (!stack->total_ns && !unfinished))
			continue;
		if (!left) {
			left_out++;
			continue;
		}
		left--;
		printf("%s\n", title);
		title = "";
		process = eeg_process_words(
			trace, &trace->processes.rows[stack->process]);
		eeg_put_line(
			"  ",
			eeg_format(
				"%s%s in %s, %s, by %s",
				unfinished ? "at least " : "",
				eeg_duration_words(stack->total_ns).text,
				eeg_site_name(trace, stack->site),
				eeg_plural_words(stack->count, "call", "calls")
					.text,
				process));
		eeg_put_frames(printer->report,
			       trace->sites.rows[stack->site].stack,
			       unfinished ? FRAMES / 2 : FRAMES);
		free(process);
	}
	eeg_put_rest(2, left_out, "more stack", "more stacks");
}

static void put_peers(const struct printer *printer)
{
	const struct eeg_trace *trace = printer->trace;
	struct eeg_grid grid = { .alignment = "llrrr" };
	size_t count = printer->summary.peers.count;

	if (!count)
		return;
	puts("\nTraffic\n");
	eeg_grid_row(&grid, "process", "peer", "sent", "received", "matched");
	for (size_t i = 0; i < eeg_shown(printer->report, count, PEERS); i++) {
		const struct eeg_peer_total *peer =
			&printer->summary.peers.items[i];
		const struct eeg_process *process =
			&trace->processes.rows[peer->process];
		char *name = eeg_format("%s %" PRIu64,
					eeg_string(trace, process->name),
					process->pid);
		char *other = eeg_peer_words(trace, peer);

		eeg_grid_row(&grid, name, other,
			     eeg_size_words(peer->sent).text,
			     eeg_size_words(peer->received).text,
			     eeg_share_words(peer->matched,
					     peer->sent + peer->received)
				     .text);
		free(name);
		free(other);
	}
	eeg_grid_print(&grid, stdout, 2);
	eeg_put_rest(2, count - eeg_shown(printer->report, count, PEERS),
		     "more peer", "more peers");
}

static void put_diagnostics(const struct printer *printer,
			    const eeg_diagnostics *diagnostics)
{
	int64_t total_ns = 0, max_ns = 0;

	eeg_put_diagnostics(diagnostics);
	eeg_for_each(total, &printer->summary.processes) {
		const struct eeg_process *process =
			&printer->trace->processes.rows[total->process];

		total_ns += process->own_pause_ns;
		max_ns = EEG_MAX(max_ns, process->own_pause_max_ns);
	}
	printf("\n  The recorder paused threads for %s in all, and at most %s "
	       "at once.\n",
	       eeg_duration_words(total_ns).text,
	       eeg_duration_words(max_ns).text);
}

static void put_tables(const struct printer *printer,
		       const eeg_diagnostics *diagnostics)
{
	put_overview(printer);
	put_processes(printer);
	put_spans(printer);
	eeg_put_devices(printer->report, &printer->summary.devices);
	put_stacks(printer, false, "\nStacks that waited longest\n");
	put_stacks(printer, true,
		   "\nCalls that had not returned when the trace ended\n");
	put_peers(printer);
	puts("\nClocks\n");
	eeg_put_hosts(stdout, printer->trace, 2,
		      eeg_shown(printer->report, SIZE_MAX, HOSTS));
	put_diagnostics(printer, diagnostics);
}

bool eeg_report_summary(const struct eeg_report *report)
{
	struct printer printer = { .report = report, .trace = report->trace };
	/* A stored graph gives the findings at once. The tables need every
	 * event. */
	bool is_stored = eeg_has_graph(report->trace);
	struct eeg_findings findings;
	eeg_diagnostics diagnostics;

	if (!is_stored)
		eeg_summarise(&printer.summary, report->trace,
			      report->selection, NULL);
	eeg_find_findings(&findings, report->trace, report->selection,
			  (struct eeg_path_query){ 0 });
	if (!report->json)
		eeg_put_findings(report, &findings);
	fflush(stdout);
	if (is_stored)
		eeg_summarise(&printer.summary, report->trace,
			      report->selection, NULL);
	diagnostics = eeg_find_diagnostics(report->trace, report->selection,
					   &printer.summary);
	if (report->json) {
		eeg_begin_json(report);
		eeg_put_summary_json(report->json, report->trace,
				     &printer.summary);
		eeg_put_findings_json(report->json, &findings);
		eeg_end_json(report, &diagnostics);
	} else if (report->has_tables) {
		put_tables(&printer, &diagnostics);
	} else {
		eeg_put_evidence(report, &findings);
		put_overview(&printer);
		eeg_put_chief_lacks(&diagnostics);
		puts("\nNext: --tables has the calls and traffic, and eeg-view "
		     "the timeline.");
	}
	eeg_diagnostics_free(&diagnostics);
	eeg_findings_free(&findings);
	eeg_summary_free(&printer.summary);
	return true;
}
