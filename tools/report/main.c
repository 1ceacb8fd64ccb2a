/* SPDX-License-Identifier: Apache-2.0 */
#include <string.h>
#include <unistd.h>

#include "tools/common/command.h"
#include "tools/report/sections.h"

enum {
	JSON = EEG_OWN_OPTION,
	THREAD,
	EVENT,
	REQUEST,
	WITHOUT,
	FASTER,
	TABLES,
};

static const struct option options[] = {
	{ "json", no_argument, NULL, JSON },
	{ "all", no_argument, NULL, 'a' },
	{ "tables", no_argument, NULL, TABLES },
	{ "thread", required_argument, NULL, THREAD },
	{ "event", required_argument, NULL, EVENT },
	{ "request", required_argument, NULL, REQUEST },
	{ "without", required_argument, NULL, WITHOUT },
	{ "faster", required_argument, NULL, FASTER },
	{ 0 },
};

static struct eeg_command command = {
	.name = "eeg-report",
	.help = "Usage: eeg-report [SECTION] [OPTION...] [TRACE...]\n"
		"       eeg-report diff [OPTION...] TRACE TRACE\n"
		"Say why a run was slow, and what the trace lacks.\n"
		"\n"
		"  summary   findings, and the evidence for them (the "
		"default)\n"
		"  findings  only the findings\n"
		"  path      the critical path, by cause and step by step\n"
		"  functions the time on that path, by function\n"
		"  whatif    how long it would take with a function made "
		"faster\n"
		"  locks     locks by time waited, with waiters and holders\n"
		"  stuck     what each thread is blocked in, and for whom\n"
		"  steps     a training job's steps, and the rank that is "
		"late\n"
		"  requests  trees of requests across services, and the "
		"slowest\n"
		"  devices   kernels, transfers and idle gaps\n"
		"  diff      what changed between two runs\n"
		"\n"
		"      --json          one JSON object, with complete lists\n"
		"      --tables        with the summary: calls, stacks, "
		"traffic and clocks\n"
		"  -a, --all           leave nothing out of the text form\n"
		"      --thread TID    end the path at the end of this thread\n"
		"      --event ID      end it at the end of this event of "
		"eeg-dump's\n"
		"      --request ID    show only this request, with its "
		"critical path\n"
		"      --without FUNC  for whatif: the time under FUNC is "
		"gone\n"
		"      --faster FUNC=N%  for whatif: N% of it is\n",
	.short_options = "a",
	.options = options,
	.reads_traces = true,
	.samples_requests = true,
};

static struct eeg_json json_output;

static const struct section {
	const char *name;
	bool (*print)(const struct eeg_report *report);
} sections[] = {
	{ "summary", eeg_report_summary },
	{ "findings", eeg_report_findings },
	{ "devices", eeg_report_devices },
	{ "locks", eeg_report_locks },
	{ "path", eeg_report_path },
	{ "stuck", eeg_report_stuck },
	{ "diff", eeg_report_diff },
	{ "steps", eeg_report_steps },
	{ "whatif", eeg_report_whatif },
	{ "requests", eeg_report_requests },
	{ "functions", eeg_report_functions },
};

static const struct section *take_section(int argc, char **argv)
{
	for (size_t i = 0; optind < argc && i < EEG_COUNT_OF(sections); i++) {
		if (strcmp(argv[optind], sections[i].name) != 0)
			continue;
		optind++;
		return &sections[i];
	}
	return sections;
}

/* The dump's text writes an id after a '#'. */
static uint64_t take_id(const char *option, const char *text)
{
	text += strspn(text, EEG_WHITE_SPACE);
	return eeg_take_number(option, text + (*text == '#'), 1, UINT64_MAX);
}

/* The last '=' counts, since an operator's name may have one. */
static struct eeg_cut take_cut(char *text, bool has_share)
{
	char *equals = has_share ? strrchr(text, '=') : text + strlen(text),
	     *end = equals;
	double percent = has_share && equals ? strtod(equals + 1, &end) : 100;

	if (has_share && equals && end > equals + 1) {
		end += strspn(end, EEG_WHITE_SPACE);
		end = *end == '%' ? end + 1 + strspn(end + 1, EEG_WHITE_SPACE) :
				    equals;
	}
	if (!end || *end || !(percent > 0 && percent <= 100) ||
	    (has_share && end <= equals + 1))
		eeg_usage_error("--faster %s: not FUNCTION=N%%, with N above 0 "
				"and up to 100",
				text);
	text += strspn(text, EEG_WHITE_SPACE);
	while (equals > text && strchr(EEG_WHITE_SPACE, equals[-1]))
		equals--;
	*equals = '\0';
	/* People write a function as f(), or paste it as f (a.c:3). */
	end = strrchr(text, '(');
	if (end && end > text &&
	    (!strcmp(end, "()") || (end[-1] == ' ' && strchr(end, ':'))))
		end[-(end[-1] == ' ')] = '\0';
	if (!*text)
		eeg_usage_error(
			"--without and --faster take a function's name");
	return (struct eeg_cut){ text, (float)(percent / 100) };
}

/* A comma within brackets is part of a name. */
static void take_cuts(struct eeg_report *report, char *text, bool has_share)
{
	int depth = 0;

	for (char *at = text; *at; at++) {
		depth += !!strchr("(<[", *at) - !!strchr(")>]", *at);
		if (*at != ',' || depth)
			continue;
		*at = '\0';
		eeg_list_add(&report->changes, take_cut(text, has_share));
		text = at + 1;
	}
	eeg_list_add(&report->changes, take_cut(text, has_share));
}

static const struct section *take_options(struct eeg_report *report, int argc,
					  char **argv)
{
	const struct section *section;

	for (int option;
	     (option = eeg_next_option(&command, argc, argv)) != -1;) {
		if (option == JSON)
			report->json = &json_output;
		report->all |= option == 'a';
		report->has_tables |= option == 'a' || option == TABLES;
		if (option == THREAD)
			report->path.tid = take_id("--thread", optarg);
		if (option == REQUEST)
			report->request = take_id("--request", optarg);
		if (option == WITHOUT || option == FASTER)
			take_cuts(report, optarg, option == FASTER);
		if (option == EVENT)
			report->path.event = take_id("--event", optarg);
	}
	section = take_section(argc, argv);
	if ((report->path.tid || report->path.event) &&
	    section->print != eeg_report_path &&
	    section->print != eeg_report_functions &&
	    section->print != eeg_report_whatif)
		eeg_usage_error("--thread and --event are for the path "
				"section, functions and whatif");
	if (!report->changes.count == (section->print == eeg_report_whatif))
		eeg_usage_error("whatif goes with --without or --faster");
	report->sampling = command.sampling;
	if ((report->request || command.is_sampling) &&
	    section->print != eeg_report_requests)
		eeg_usage_error("--request, --sample and --keep-slow are for "
				"the requests section");
	if (report->path.tid && report->path.event)
		eeg_usage_error(
			"a path ends at a thread or at an event, not both");
	if (section->print == eeg_report_diff && argc - optind != 2)
		eeg_usage_error("diff takes two traces");
	report->arguments = argv + optind;
	report->argument_count = argc - optind;
	return section;
}

int main(int argc, char **argv)
{
	struct eeg_trace traces[2];
	struct eeg_report report = { .trace = &traces[0],
				     .second = &traces[1],
				     .selection = &command.selection };
	const struct section *section = take_options(&report, argc, argv);
	int count = section->print == eeg_report_diff ? 2 : 1;
	bool done = true;

	json_output.out = stdout;
	for (int i = 0; i < count; i++) {
		eeg_trace_init(&traces[i]);
		done = done &&
		       eeg_open_arguments(&command, &traces[i],
					  report.arguments + i,
					  report.argument_count / count);
		traces[i].uses_aliases = !report.json;
	}
	done = done && (section->print(&report) || eeg_warn_of_error(traces));
	for (int i = 0; i < count; i++) {
		/* On a terminal, the report has just said the same. */
		if (done && (report.json || !isatty(STDOUT_FILENO) ||
			     section->print == eeg_report_findings))
			eeg_warn_of_diagnostics(&command, &traces[i]);
		eeg_trace_free(&traces[i]);
	}
	eeg_list_free(&report.changes);
	return eeg_finish(&command, done);
}
