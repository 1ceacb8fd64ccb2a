/* SPDX-License-Identifier: Apache-2.0 */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "format/quantity.h"
#include "tools/common/command.h"
#include "tools/common/output.h"
#include "tools/common/remote.h"
#include "tools/graph/graph.h"
#include "tools/import/archive.h"
#include "tools/merge/cut.h"
#include "tools/render/show.h"
#include "tools/render/words.h"
#include "tools/trace/merged_file.h"

#define PROGRESS_INTERVAL_NS 100000000

enum {
	REFERENCE = EEG_OWN_OPTION,
	OFFSET,
	SERVE
};

static const struct option options[] = {
	{ "output", required_argument, NULL, 'o' },
	{ "quiet", no_argument, NULL, 'q' },
	{ "reference", required_argument, NULL, REFERENCE },
	{ "offset", required_argument, NULL, OFFSET },
	{ "serve", no_argument, NULL, SERVE },
	{ 0 },
};

static struct eeg_command command = {
	.name = "eeg-merge",
	.help = "Usage: eeg-merge -o FILE [OPTION...] [TRACE...]\n"
		"Align the hosts' clocks, link sends to receives, and write "
		"one merged file.\n"
		"\n"
		"  -o, --output FILE   the file to write; - for standard "
		"output\n"
		"  -q, --quiet         show no progress and no table of hosts\n"
		"      --reference HOST\n"
		"                      align the other hosts to this one\n"
		"      --offset HOST=TIME\n"
		"                      take HOST's wall clock to be ahead by "
		"TIME, such as -3ms\n",
	.short_options = "o:q",
	.options = options,
	.reads_traces = true,
};

static void take_offset(const char *text)
{
	const char *equals = strrchr(text, '='),
		   *time = equals ? equals + 1 : "";
	uint64_t ns;
	char *host;

	time += strspn(time, EEG_WHITE_SPACE);
	if (equals == text ||
	    !eeg_parse_duration(time + (*time == '-' || *time == '+'), &ns))
		eeg_usage_error(
			"--offset %s: not like node2=1.5ms or node2=-3s", text);
	host = eeg_format("%.*s", (int)(equals - text), text);
	eeg_list_add(&command.merge.align.offsets,
		     (struct eeg_given_offset){
			     eeg_format("%s", eeg_trim(host)),
			     *time == '-' ? -(int64_t)ns : (int64_t)ns });
	free(host);
}

/* NULL clears the line. */
static void show_progress(const char *doing, uint64_t done, uint64_t total)
{
	static const char *shown;
	static int64_t shown_ns;
	struct timespec now;
	int64_t now_ns;

	clock_gettime(CLOCK_MONOTONIC, &now);
	now_ns = now.tv_sec * 1000000000 + now.tv_nsec;
	if (doing == shown && now_ns - shown_ns < PROGRESS_INTERVAL_NS)
		return;
	shown = doing;
	shown_ns = now_ns;
	fprintf(stderr, "\r%-60s\r%s", "", doing ? doing : "");
	if (done || total)
		fprintf(stderr, ": %s", eeg_count_words(done).text);
	if (total)
		fprintf(stderr, " of %s", eeg_count_words(total).text);
}

static bool make_trace(struct eeg_trace *trace, eeg_inputs *inputs)
{
	bool made = eeg_trace_merge(trace, inputs, &command.merge) &&
		    eeg_selection_check(&command.selection, trace) &&
		    (eeg_selection_is_all(&command.selection) ||
		     eeg_trace_cut(trace, &command.selection));

	/* Whoever asked for it merges it again, and so has no use for a graph.
	 */
	if (made && trace->wants_summaries) {
		if (command.merge.progress)
			show_progress("building the graph", 0, 0);
		eeg_graph_of(trace);
	}
	if (command.merge.progress)
		show_progress(NULL, 0, 0);
	return made || eeg_warn_of_error(trace);
}

/* Takes over the inputs. */
static bool merge(struct eeg_trace *trace, eeg_inputs *inputs, const char *name)
{
	struct eeg_output output;
	bool merged =
		eeg_output_open(&output, name, inputs) &&
		make_trace(trace, inputs) &&
		eeg_output_commit(&output, eeg_merged_save(trace, output.fd));

	eeg_output_close(&output);
	eeg_inputs_free(inputs);
	return merged;
}

static bool serve(struct eeg_trace *trace)
{
	char *path = eeg_read_request();
	eeg_inputs inputs = { 0 };
	bool served = eeg_unpack_inputs(trace, path, &inputs) ?
			      merge(trace, &inputs, "-") :
			      eeg_warn_of_error(trace);

	free(path);
	return served;
}

int main(int argc, char **argv)
{
	bool quiet = false, serving = false, done;
	const char *output = NULL;
	eeg_inputs inputs = { 0 };
	struct eeg_trace trace;

	for (int option;
	     (option = eeg_next_option(&command, argc, argv)) != -1;) {
		output = option == 'o' ? optarg : output;
		quiet |= option == 'q';
		serving |= option == SERVE;
		if (option == REFERENCE)
			command.merge.align.reference = optarg;
		if (option == OFFSET)
			take_offset(optarg);
	}
	if ((!output || !*output) && !serving)
		eeg_usage_error("name the file to write with -o");
	if (!quiet && isatty(STDERR_FILENO))
		command.merge.progress = show_progress;
	/* A file size limit then gives an error that we can report. */
	signal(SIGXFSZ, SIG_IGN);
	eeg_trace_init(&trace);
	trace.wants_summaries = !serving;
	done = serving ? serve(&trace) :
			 eeg_gather_inputs(&command, &trace, argv + optind,
					   argc - optind, &inputs) &&
				 merge(&trace, &inputs, output);
	if (done && !serving) {
		eeg_warn_of_diagnostics(&command, &trace);
		if (!quiet)
			eeg_put_hosts(strcmp(output, "-") ? stdout : stderr,
				      &trace, 0, SIZE_MAX);
	}
	eeg_trace_free(&trace);
	return eeg_finish(&command, done);
}
