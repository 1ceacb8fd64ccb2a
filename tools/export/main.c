/* SPDX-License-Identifier: Apache-2.0 */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "tools/common/command.h"
#include "tools/common/http.h"
#include "tools/common/output.h"
#include "tools/export/exporters.h"
#include "tools/export/otel_environment.h"

enum {
	WEIGHT = EEG_OWN_OPTION,
	TABLE,
	CACERT,
};

static const struct option options[] = {
	{ "format", required_argument, NULL, 'f' },
	{ "output", required_argument, NULL, 'o' },
	{ "weight", required_argument, NULL, WEIGHT },
	{ "table", required_argument, NULL, TABLE },
	{ "cacert", required_argument, NULL, CACERT },
	{ 0 },
};

static struct eeg_command command = {
	.name = "eeg-export",
	.help = "Usage: eeg-export -f FORMAT -o FILE [OPTION...] [TRACE...]\n"
		"Write a trace in another tool's format.\n"
		"\n"
		"  perfetto  tracks, flows and stacks, for ui.perfetto.dev\n"
		"  chrome    the same as JSON, for chrome://tracing and "
		"others\n"
		"  otlp      request trees as OpenTelemetry spans; FILE may be "
		"a URL\n"
		"  pprof     time by stack\n"
		"  folded    the same as text, for flamegraph.pl\n"
		"  csv       one of eeg-query's tables\n"
		"  sqlite    all of them\n"
		"\n"
		"  -f, --format NAME   one of those\n"
		"  -o, --output FILE   the file to write; - for standard "
		"output\n"
		"      --weight TIME   pprof, folded: calls (the default), "
		"waiting or running\n"
		"      --table NAME    csv: events by default; otlp: requests "
		"or events\n"
		"      --cacert FILE   otlp: trust these certificates\n",
	.short_options = "f:o:",
	.options = options,
	.reads_traces = true,
	.samples_requests = true,
};

enum trait {
	WEIGHS = 1,
	HAS_TABLES = 2,
	SAMPLES = 4,
	POSTS = 8,
};

static const struct format {
	const char *name;
	bool (*write)(const struct eeg_export *job);
	unsigned traits;
} formats[] = {
	{ "perfetto", eeg_export_perfetto, 0 },
	{ "chrome", eeg_export_chrome, 0 },
	{ "otlp", eeg_export_otlp, HAS_TABLES | SAMPLES | POSTS },
	{ "pprof", eeg_export_pprof, WEIGHS },
	{ "folded", eeg_export_folded, WEIGHS },
	{ "csv", eeg_export_csv, HAS_TABLES | SAMPLES },
	{ "sqlite", eeg_export_sqlite, SAMPLES },
};

static const struct format *take_format(const char *name)
{
	for (size_t i = 0; i < EEG_COUNT_OF(formats); i++)
		if (!strcasecmp(name, formats[i].name))
			return &formats[i];
	eeg_usage_error("-f %s: not perfetto, chrome, otlp, pprof, folded, csv "
			"or sqlite",
			name);
}

static enum eeg_weight take_weight(const char *name)
{
	static const char *const names[EEG_WEIGHTS] = { "calls", "waiting",
							"running" };

	for (int weight = 0; weight < EEG_WEIGHTS; weight++)
		if (!strcasecmp(name, names[weight]))
			return weight;
	eeg_usage_error("--weight %s: not calls, waiting or running", name);
}

static enum eeg_sheet_id take_table(const char *name)
{
	for (int id = 0; id < EEG_SHEETS; id++)
		if (!strcasecmp(name, eeg_sheets[id].name) &&
		    (eeg_sheets[id].engines & EEG_IN_SQLITE))
			return id;
	eeg_usage_error(
		"--table %s: no such table; eeg-query --list shows them", name);
}

static const struct format *
take_options(struct eeg_export *job, const char **output, int argc, char **argv)
{
	static const char *const needers[] = { [WEIGHS] = "--weight",
					       [HAS_TABLES] = "--table",
					       [SAMPLES] = "sampling",
					       [POSTS] = "a URL" };
	const struct format *format = NULL;
	unsigned needs = 0;

	for (int option;
	     (option = eeg_next_option(&command, argc, argv)) != -1;) {
		format = option == 'f' ? take_format(optarg) : format;
		*output = option == 'o' ? optarg : *output;
		job->authorities = option == CACERT ? optarg : job->authorities;
		job->weight =
			option == WEIGHT ? take_weight(optarg) : job->weight;
		job->sheet = option == TABLE ? take_table(optarg) : job->sheet;
		needs |= option == WEIGHT ? WEIGHS :
			 option == TABLE  ? HAS_TABLES :
					    0;
	}
	if (format && (format->traits & POSTS) &&
	    (!**output || eeg_is_url(*output)))
		job->url = eeg_otlp_url(**output ? *output : NULL);
	if (!format || (!**output && !job->url))
		eeg_usage_error(
			"name a format with -f, and the file to write with -o");
	job->sampling = command.sampling;
	job->wants_events =
		(needs & HAS_TABLES) && job->sheet == EEG_SHEET_events;
	needs |= (command.is_sampling ? SAMPLES : 0) |
		 (eeg_is_url(*output) ? POSTS : 0);
	for (unsigned trait = WEIGHS; trait <= POSTS; trait *= 2)
		if (needs & trait & ~format->traits)
			eeg_usage_error("%s does not apply to %s",
					needers[trait], format->name);
	if ((format->traits & POSTS) && job->sheet != EEG_SHEET_events &&
	    job->sheet != EEG_SHEET_requests)
		eeg_usage_error(
			"otlp takes --table requests or --table events");
	if (command.is_sampling && job->sheet != EEG_SHEET_requests &&
	    (job->wants_events || format->write == eeg_export_csv))
		eeg_usage_error("sampling applies only to --table requests");
	return format;
}

static bool run(const struct format *format, const struct eeg_export *job,
		eeg_inputs *inputs)
{
	return (eeg_trace_open(job->trace, inputs, &command.merge) &&
		eeg_selection_check(&command.selection, job->trace) &&
		format->write(job)) ||
	       eeg_warn_of_error(job->trace);
}

static bool run_into_file(const struct format *format, struct eeg_export *job,
			  eeg_inputs *inputs, const char *name)
{
	struct eeg_output output;
	bool done = eeg_output_open(&output, name, inputs);

	job->out = done ? fdopen(dup(output.fd), "w") : NULL;
	done = done && (job->out ? run(format, job, inputs) : true) &&
	       eeg_output_commit(&output, job->out && !fflush(job->out) &&
						  !ferror(job->out));
	if (job->out)
		fclose(job->out);
	eeg_output_close(&output);
	return done;
}

int main(int argc, char **argv)
{
	struct eeg_trace trace;
	struct eeg_export job = { .trace = &trace,
				  .selection = &command.selection,
				  .sheet = EEG_SHEET_events };
	const char *output = "";
	const struct format *format = take_options(&job, &output, argc, argv);
	eeg_inputs inputs = { 0 };
	bool done;

	/* A file size limit then gives an error that we can report. */
	signal(SIGXFSZ, SIG_IGN);
	eeg_trace_init(&trace);
	done = eeg_gather_inputs(&command, &trace, argv + optind, argc - optind,
				 &inputs) &&
	       (job.url ? run(format, &job, &inputs) :
			  run_into_file(format, &job, &inputs, output));
	if (done)
		eeg_warn_of_diagnostics(&command, &trace);
	free(job.url);
	eeg_inputs_free(&inputs);
	eeg_trace_free(&trace);
	return eeg_finish(&command, done);
}
