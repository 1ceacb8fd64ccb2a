/* SPDX-License-Identifier: Apache-2.0 */
/* The sentences that open the summary, each with the command that shows more.
 */
#include <inttypes.h>
#include <string.h>

#include "tools/render/text.h"
#include "tools/report/parts.h"

#define PLAIN                                                                 \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./" \
	":@,"

static void put_shell_word(FILE *out, const char *word)
{
	bool is_plain = *word && !word[strspn(word, PLAIN)];

	fputs(is_plain ? " " : " '", out);
	for (; *word; word++)
		if (*word == '\'')
			fputs("'\\''", out);
		else
			fputc(*word, out);
	fputs(is_plain ? "" : "'", out);
}

/* On the same part of the same trace. */
static char *command_for(const struct eeg_report *report,
			 const struct eeg_findings *findings,
			 const struct eeg_finding *finding)
{
	struct eeg_selection part = *report->selection, *selection = &part;
	char *text = NULL;
	size_t size;
	FILE *out = eeg_open_text(&text, &size);

	if (finding->kind == EEG_FINDING_START_UP)
		part.to_ns = findings->pace.steady.path.start_ts;
	if (finding->kind == EEG_FINDING_ENDING)
		part.from_ns = findings->pace.steady.path.end_ts;
	fprintf(out, "eeg-report %s", eeg_finding_section(finding));
	if (selection->from_ns)
		fprintf(out, " --from %" PRId64 "ns", selection->from_ns);
	if (selection->to_ns)
		fprintf(out, " --to %" PRId64 "ns", selection->to_ns);
	if (selection->run)
		fprintf(out, " --run %" PRIu64, selection->run);
	eeg_for_each(pid, &selection->pids)
		fprintf(out, " --pid %" PRIu64, *pid);
	eeg_for_each(host, &selection->hosts) {
		fputs(" --host", out);
		put_shell_word(out, *host);
	}
	for (int i = 0; i < report->argument_count; i++) {
		fputs(!i && *report->arguments[i] == '-' ? " --" : "", out);
		put_shell_word(out, report->arguments[i]);
	}
	fclose(out);
	return text;
}

void eeg_put_findings(const struct eeg_report *report,
		      const struct eeg_findings *findings)
{
	for (size_t i = 0; i < findings->all.count; i++) {
		const struct eeg_finding *finding = &findings->all.items[i];
		char *command = command_for(report, findings, finding),
		     *text = eeg_finding_words(findings, finding);

		eeg_put_paragraph(stdout, "", text);
		free(text);
		/* Sentences of one section follow each other, and share their
		 * command. */
		if (i + 1 == findings->all.count ||
		    finding->kind == EEG_FINDING_START_UP ||
		    eeg_finding_section(finding + 1) !=
			    eeg_finding_section(finding)) {
			fputs("    ", stdout);
			eeg_put_text(stdout, command);
			puts("\n");
		}
		free(command);
	}
}

bool eeg_report_findings(const struct eeg_report *report)
{
	struct eeg_findings findings;

	if (report->json)
		return eeg_report_summary(report);
	eeg_find_findings(&findings, report->trace, report->selection,
			  (struct eeg_path_query){ 0 });
	eeg_put_findings(report, &findings);
	if (!findings.all.count)
		puts("There is no finding: too little was recorded.");
	eeg_findings_free(&findings);
	return true;
}
