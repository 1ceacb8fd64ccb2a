/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/report/parts.h"

#include <inttypes.h>

#include "tools/render/show.h"
#include "tools/render/text.h"
#include "tools/render/words.h"
#include "tools/trace/frames.h"

size_t eeg_shown(const struct eeg_report *report, size_t count, size_t limit)
{
	return report->all ? count : EEG_MIN(count, limit);
}

void eeg_put_rest(int indent, size_t left_out, const char *one,
		  const char *many)
{
	if (left_out)
		printf("%*s... and %s (--all)\n", indent, "",
		       eeg_plural_words(left_out, one, many).text);
}

void eeg_put_line(const char *lead, char *text)
{
	eeg_put_paragraph(stdout, lead, text);
	free(text);
}

void eeg_put_frames(const struct eeg_report *report, eeg_ref stack,
		    unsigned limit)
{
	eeg_put_stack(stdout, report->trace, stack, 6,
		      (unsigned)eeg_shown(report, EEG_FRAMES_MAX, limit),
		      report->all ? 0 : eeg_screen_width());
}

void eeg_put_doubts(const struct eeg_path *path)
{
	eeg_diagnostics doubts = eeg_path_doubts(path);

	if (doubts.count)
		puts("\nUncertainty\n");
	eeg_for_each(doubt, &doubts)
		eeg_put_paragraph(stdout, "  - ", doubt->text);
	eeg_diagnostics_free(&doubts);
}

void eeg_put_diagnostics(const eeg_diagnostics *diagnostics)
{
	puts("\nWhat the trace lacks\n");
	eeg_for_each(lack, diagnostics)
		eeg_put_paragraph(stdout, "  - ", lack->text);
	if (!diagnostics->count)
		puts("  Nothing that could be detected.");
}

void eeg_begin_json(const struct eeg_report *report)
{
	eeg_json_open_object(report->json, NULL);
}

void eeg_end_json(const struct eeg_report *report,
		  const eeg_diagnostics *diagnostics)
{
	eeg_put_diagnostics_json(report->json, "lacks", diagnostics);
	eeg_json_close_object(report->json);
	eeg_json_end_line(report->json);
}

void eeg_end_section(const struct eeg_report *report)
{
	eeg_diagnostics diagnostics =
		eeg_find_diagnostics(report->trace, report->selection, NULL);

	if (report->json)
		eeg_end_json(report, &diagnostics);
	else
		eeg_put_diagnostics(&diagnostics);
	eeg_diagnostics_free(&diagnostics);
}

char *eeg_function_words(const struct eeg_function *function)
{
	const char *module = function->module_name;

	if (!*function->name)
		return eeg_format("unnamed code%s%s", *module ? " in " : "",
				  module);
	if (*function->file)
		return eeg_format("%s (%s:%" PRIu64 ")", function->name,
				  eeg_leaf_name(function->file),
				  function->line);
	return eeg_format("%s (%s)", function->name, module);
}
