/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/merge/merge.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "tools/base/files.h"
#include "tools/import/merged_input.h"
#include "tools/import/process_input.h"
#include "tools/import/stubs.h"
#include "tools/merge/aliases.h"
#include "tools/merge/interleave.h"
#include "tools/merge/match/match.h"
#include "tools/merge/runs.h"
#include "tools/trace/merged_file.h"
#include "tools/trace/symbols/symbols.h"

struct merger {
	struct eeg_trace *trace;
	const struct eeg_merge_options *options;
	eeg_sources sources;
	struct eeg_traffic traffic;
	struct eeg_kernel_joiner joiner;
};

static void show(const struct merger *merger, const char *doing, uint64_t done,
		 uint64_t total)
{
	if (merger->options->progress)
		merger->options->progress(doing, done, total);
}

/* Takes over the file. */
static bool add_input(struct merger *merger, const struct eeg_input *input,
		      enum eeg_file_kind kind)
{
	struct eeg_input_file file = input->file;

	switch (kind) {
	case EEG_FILE_PROCESS:
	case EEG_FILE_KERNEL:
		return eeg_add_process_file(
			merger->trace, file, input->tail_ns,
			kind == EEG_FILE_KERNEL ? &merger->joiner : NULL,
			&merger->sources);
	case EEG_FILE_MERGED:
		return eeg_add_merged_file(merger->trace, file,
					   &merger->sources);
	default:
		eeg_input_close(&file);
		return false;
	}
}

static bool add_inputs(struct merger *merger, eeg_inputs *inputs)
{
	struct eeg_trace *trace = merger->trace;
	size_t usable = 0, given = inputs->count;
	char *first_error = NULL;

	for (size_t i = 0; i < inputs->count; i++) {
		struct eeg_input input = inputs->items[i];
		enum eeg_file_kind kind = eeg_classify(trace, &input.file);

		/* These add to a process, so they go to the back of the line.
		 */
		if ((kind == EEG_FILE_KERNEL || eeg_is_stub(&input.file)) &&
		    i < given) {
			eeg_list_add(inputs, input);
			continue;
		}
		if (eeg_is_stub(&input.file) &&
		    eeg_join_stub(trace, &input.file)) {
			eeg_input_close(&input.file);
			continue;
		}
		show(merger, "reading files", usable, given);
		if (add_input(merger, &input, kind)) {
			usable++;
			continue;
		}
		eeg_add_note(trace, "%s; skipped", trace->error);
		if (first_error)
			free(trace->error);
		else
			first_error = trace->error;
		trace->error = NULL;
	}
	eeg_kernel_joiner_free(&merger->joiner);
	eeg_list_free(inputs);
	if (usable)
		free(first_error);
	else
		trace->error = first_error;
	return usable;
}

static void name_hosts(struct eeg_trace *trace, const eeg_ref *by_name)
{
	unsigned namesakes = 0;

	for (size_t i = 0; i + 1 < trace->hosts.count; i++) {
		struct eeg_host *host = &trace->hosts.rows[by_name[i]];
		bool same = i && trace->hosts.rows[by_name[i - 1]].given_name ==
					 host->given_name;
		char *name;

		namesakes = same ? namesakes + 1 : 1;
		name = eeg_format("%s#%u", eeg_string(trace, host->given_name),
				  namesakes);
		host->name = same ? eeg_intern(trace, name) : host->given_name;
		host->first_ns = host->last_ns = host->wall_seen_at_ns;
		free(name);
	}
	eeg_for_each_row(process, &trace->processes) {
		struct eeg_host *host = &trace->hosts.rows[process->host];

		if (process->end_ns <= process->start_ns)
			continue;
		host->first_ns = EEG_MIN(host->first_ns, process->start_ns);
		host->last_ns = EEG_MAX(host->last_ns, process->end_ns);
	}
	eeg_for_each_row(period, &trace->periods) {
		struct eeg_host *host =
			&trace->hosts.rows
				 [trace->processes.rows[period->process].host];

		if (period->type == EEG_PERIOD_PAUSED)
			continue;
		host->first_ns = EEG_MIN(host->first_ns, period->from_ns);
		host->last_ns = EEG_MAX(host->last_ns, period->to_ns);
	}
}

static bool derive(struct merger *merger)
{
	struct eeg_trace *trace = merger->trace;
	eeg_ref *by_name = eeg_hosts_by_name(trace);
	struct eeg_hulls hulls = { 0 };
	bool done;

	name_hosts(trace, by_name);
	eeg_traffic_init(&merger->traffic, trace);
	done = eeg_interleave(&merger->traffic, &merger->sources,
			      merger->options->progress);
	show(merger, "matching messages", 0, 0);
	eeg_match_traffic(&merger->traffic, &hulls);
	if (done && merger->traffic.error)
		done = eeg_fail(
			trace,
			"%s: cannot write a temporary file: %s (set TMPDIR)",
			eeg_scratch_folder(), strerror(merger->traffic.error));
	eeg_traffic_free(&merger->traffic);
	show(merger, "aligning clocks", 0, 0);
	done = done && eeg_align_hosts(trace, &hulls, &merger->options->align);
	eeg_hulls_free(&hulls);
	free(by_name);
	return done;
}

/* Before any work, so that a mistyped argument fails at once. */
static bool named_are_traces(struct eeg_trace *trace, const eeg_inputs *inputs)
{
	eeg_for_each(input, inputs)
		if (input->named && !eeg_is_stub(&input->file) &&
		    eeg_classify(trace, &input->file) == EEG_FILE_UNUSABLE)
			return false;
	return true;
}

bool eeg_trace_merge(struct eeg_trace *trace, eeg_inputs *inputs,
		     const struct eeg_merge_options *options)
{
	struct merger merger = { .trace = trace, .options = options };
	bool merged;

	if (!named_are_traces(trace, inputs)) {
		eeg_inputs_free(inputs);
		return false;
	}
	eeg_table_resize(&trace->overview.any, 2);
	merged = add_inputs(&merger, inputs) && derive(&merger);
	eeg_list_free(&merger.sources);
	if (!merged)
		return false;
	eeg_number_runs(trace);
	show(&merger, "reading symbols", 0, 0);
	if (!options->without_symbols)
		eeg_symbolise(trace, options->sysroot);
	eeg_find_aliases(trace);
	return true;
}

bool eeg_trace_open(struct eeg_trace *trace, eeg_inputs *inputs,
		    const struct eeg_merge_options *options)
{
	struct eeg_input_file *file = &inputs->items->file;
	bool opened;

	if (inputs->count != 1 ||
	    eeg_classify(trace, file) != EEG_FILE_MERGED) {
		free(trace->error);
		trace->error = NULL;
		return eeg_trace_merge(trace, inputs, options);
	}
	opened = eeg_merged_load(trace, dup(eeg_input_fd(file)), file->name);
	eeg_inputs_free(inputs);
	if (opened && options->sysroot)
		eeg_symbolise(trace, options->sysroot);
	return opened;
}
