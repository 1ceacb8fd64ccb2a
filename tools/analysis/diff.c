/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/analysis/diff.h"

#include <string.h>

#include "format/checksum.h"
#include "tools/analysis/stacks.h"

static uint64_t with_text(uint64_t key, const char *text)
{
	return eeg_checksum_more(key, text, strlen(text));
}

static void add(eeg_changes *changes, struct eeg_map *indexes, int run,
		struct eeg_change seen)
{
	const struct eeg_trace *trace = seen.trace;
	uint64_t key =
		eeg_stack_signature(trace, seen.example.stack) +
		(uint64_t)seen.example.state * EEG_STATES + seen.example.basis +
		3 * eeg_stack_signature(
			    trace,
			    trace->sites.rows[seen.example.asker].stack) +
		5 * eeg_stack_signature(
			    trace,
			    trace->sites.rows[seen.example.gate.site].stack);
	struct eeg_change *change;

	key = with_text(
		with_text(key, eeg_site_name(trace, seen.example.site)),
		eeg_string(trace, trace->processes.rows[seen.process].name));
	change =
		eeg_list_entry(changes, indexes, key, (struct eeg_change){ 0 });
	if (!change->is_in[run]) {
		change->trace = trace;
		change->example = seen.example;
		change->process = seen.process;
	}
	change->is_in[run] = true;
	change->counts[run] += seen.counts[0];
	change->ns[run] += seen.example.ns;
}

static int compare_changes(const void *left, const void *right)
{
	const struct eeg_change *a = left, *b = right;

	return EEG_ORDER(llabs(b->ns[1] - b->ns[0]),
			 llabs(a->ns[1] - a->ns[0]));
}

void eeg_compare_runs(struct eeg_diff *diff, struct eeg_run runs[2],
		      const struct eeg_selection *selection)
{
	struct eeg_map causes = { 0 }, stacks = { 0 };
	bool are_served = true;

	*diff = (struct eeg_diff){ 0 };
	for (int run = 0; run < 2; run++) {
		eeg_summarise(&runs[run].summary, runs[run].trace, selection,
			      NULL);
		eeg_find_findings(&runs[run].findings, runs[run].trace,
				  selection, (struct eeg_path_query){ 0 });
		runs[run].path = eeg_leading_path(&runs[run].findings.serving);
		are_served &= runs[run].path != NULL;
	}
	for (int run = 0; run < 2; run++) {
		struct eeg_trace *trace = runs[run].trace;

		runs[run].path =
			are_served ? runs[run].path : &runs[run].findings.path;
		eeg_for_each(cause, &runs[run].path->causes)
			add(&diff->causes, &causes, run,
			    (struct eeg_change){
				    .trace = trace,
				    .example = *cause,
				    .process =
					    trace->threads.rows[cause->thread]
						    .process });
		eeg_for_each(total, &runs[run].summary.stacks)
			add(&diff->stacks, &stacks, run,
			    (struct eeg_change){
				    .trace = trace,
				    .example = { .site = total->site,
						 .stack =
							 trace->sites
								 .rows[total->site]
								 .stack,
						 .ns = total->total_ns },
				    .process = total->process,
				    .counts = { total->count } });
	}
	eeg_list_sort(&diff->causes, compare_changes);
	eeg_list_sort(&diff->stacks, compare_changes);
	eeg_map_free(&causes);
	eeg_map_free(&stacks);
}

void eeg_diff_free(struct eeg_diff *diff, struct eeg_run runs[2])
{
	for (int run = 0; run < 2; run++) {
		eeg_summary_free(&runs[run].summary);
		eeg_findings_free(&runs[run].findings);
	}
	eeg_list_free(&diff->causes);
	eeg_list_free(&diff->stacks);
}
