/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/report/parts.h"

#include <inttypes.h>

#include "tools/analysis/words.h"
#include "tools/common/show.h"
#include "tools/common/text.h"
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

void eeg_put_lacks(const eeg_lacks *lacks)
{
	puts("\nWhat the trace lacks\n");
	eeg_for_each(lack, lacks)
		eeg_put_paragraph(stdout, "  - ", lack->text);
	if (!lacks->count)
		puts("  Nothing that could be detected.");
}

void eeg_put_field(const char *before, const char *name, const char *text)
{
	printf("%s\"%s\":", before, name);
	eeg_put_json(stdout, text);
}

void eeg_begin_with_process(size_t index, const struct eeg_trace *trace,
			    eeg_ref process)
{
	const struct eeg_process *row = &trace->processes.rows[process];

	eeg_put_field(index ? ",{" : "{", "host",
		      eeg_host_name(trace, row->host));
	printf(",\"pid\":%" PRIu64, row->pid);
}

void eeg_begin_with_thread(size_t index, const struct eeg_trace *trace,
			   eeg_ref thread)
{
	eeg_begin_with_process(index, trace,
			       trace->threads.rows[thread].process);
	printf(",\"tid\":%" PRIu64, trace->threads.rows[thread].tid);
}

void eeg_put_stack_field(const struct eeg_trace *trace, const char *name,
			 eeg_ref stack)
{
	printf(",\"%s\":", name);
	eeg_put_stack_json(stdout, trace, stack);
}

void eeg_put_percentiles(const char *prefix,
			 const struct eeg_histogram *histogram)
{
	static const char *const names[] = { "p50", "p99", "max" };
	int64_t values[] = { eeg_percentile(histogram, 50),
			     eeg_percentile(histogram, 99), histogram->max };

	for (size_t i = 0; i < EEG_COUNT_OF(names); i++)
		printf(histogram->count ? ",\"%s%s_ns\":%" PRId64 :
					  ",\"%s%s_ns\":null",
		       prefix, names[i], values[i]);
}

void eeg_put_lacks_field(const char *name, const eeg_lacks *lacks)
{
	printf(",\"%s\":[", name);
	for (size_t i = 0; i < lacks->count; i++) {
		eeg_put_field(i ? ",{" : "{", "kind", lacks->items[i].kind);
		eeg_put_field(",", "text", lacks->items[i].text);
		putchar('}');
	}
	putchar(']');
}

void eeg_end_json(const eeg_lacks *lacks)
{
	eeg_put_lacks_field("lacks", lacks);
	puts("}");
}

void eeg_end_section(const struct eeg_report *report)
{
	eeg_lacks lacks =
		eeg_find_lacks(report->trace, report->selection, NULL);

	(report->json ? eeg_end_json : eeg_put_lacks)(&lacks);
	eeg_lacks_free(&lacks);
}
