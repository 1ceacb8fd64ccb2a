/* SPDX-License-Identifier: Apache-2.0 */
#include <string.h>
#include <unistd.h>

#include "tools/common/command.h"
#include "tools/report/sections.h"

enum {
	JSON = EEG_OWN_OPTION
};

static const struct option options[] = {
	{ "json", no_argument, NULL, JSON },
	{ "all", no_argument, NULL, 'a' },
	{ 0 },
};

static struct eeg_command command = {
	.name = "eeg-report",
	.help = "Usage: eeg-report [summary|devices] [OPTION...] [TRACE...]\n"
		"Say where the time went, and what the trace lacks.\n"
		"\n"
		"      --json          one JSON object, with complete lists\n"
		"  -a, --all           every process, call, stack and peer in "
		"the text form\n",
	.short_options = "a",
	.options = options,
	.reads_traces = true,
};

static const struct section {
	const char *name;
	void (*print)(
		const struct eeg_report *report); /* NULL: name reserved */
} sections[] = {
	{ "summary", eeg_report_summary },
	{ "devices", eeg_report_devices },
	{ "locks", NULL },
	{ "path", NULL },
	{ "stuck", NULL },
	{ "steps", NULL },
	{ "requests", NULL },
	{ "diff", NULL },
};

static const struct section *take_section(int argc, char **argv)
{
	for (size_t i = 0; optind < argc && i < EEG_COUNT_OF(sections); i++) {
		if (strcmp(argv[optind], sections[i].name) != 0)
			continue;
		if (!sections[i].print)
			eeg_usage_error("%s: this version has no such section",
					argv[optind]);
		optind++;
		return &sections[i];
	}
	return sections;
}

int main(int argc, char **argv)
{
	struct eeg_trace trace;
	struct eeg_report report = { .trace = &trace,
				     .selection = &command.selection };
	const struct section *section;
	bool opened;

	for (int option;
	     (option = eeg_next_option(&command, argc, argv)) != -1;) {
		report.json |= option == JSON;
		report.all |= option == 'a';
	}
	section = take_section(argc, argv);
	eeg_trace_init(&trace);
	opened = eeg_open_arguments(&command, &trace, argv + optind,
				    argc - optind);
	if (opened) {
		section->print(&report);
		/* On a terminal, the report has just said the same. */
		if (report.json || !isatty(STDOUT_FILENO))
			eeg_warn_of_lacks(&command, &trace);
	}
	eeg_trace_free(&trace);
	return eeg_finish(&command, opened);
}
