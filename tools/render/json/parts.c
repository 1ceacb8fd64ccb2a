/* SPDX-License-Identifier: Apache-2.0 */
#include <inttypes.h>

#include "tools/render/json.h"
#include "tools/render/show.h"
#include "tools/render/text.h"

void eeg_put_field(FILE *out, const char *before, const char *name,
		   const char *text)
{
	fprintf(out, "%s\"%s\":", before, name);
	eeg_put_json(out, text);
}

void eeg_begin_with_process(FILE *out, size_t index,
			    const struct eeg_trace *trace, eeg_ref process)
{
	const struct eeg_process *row = &trace->processes.rows[process];

	eeg_put_field(out, index ? ",{" : "{", "host",
		      eeg_host_name(trace, row->host));
	fprintf(out, ",\"pid\":%" PRIu64, row->pid);
}

void eeg_begin_with_thread(FILE *out, size_t index,
			   const struct eeg_trace *trace, eeg_ref thread)
{
	eeg_begin_with_process(out, index, trace,
			       trace->threads.rows[thread].process);
	fprintf(out, ",\"tid\":%" PRIu64, trace->threads.rows[thread].tid);
}

void eeg_put_stack_field(FILE *out, const struct eeg_trace *trace,
			 const char *name, eeg_ref stack)
{
	fprintf(out, ",\"%s\":", name);
	eeg_put_stack_json(out, trace, stack);
}

void eeg_put_percentiles(FILE *out, const char *prefix,
			 const struct eeg_histogram *histogram)
{
	static const char *const names[] = { "p50", "p99", "max" };
	int64_t values[] = { eeg_percentile(histogram, 50),
			     eeg_percentile(histogram, 99), histogram->max };

	for (size_t i = 0; i < EEG_COUNT_OF(names); i++)
		fprintf(out,
			histogram->count ? ",\"%s%s_ns\":%" PRId64 :
					   ",\"%s%s_ns\":null",
			prefix, names[i], values[i]);
}

void eeg_put_diagnostics_field(FILE *out, const char *name,
			       const eeg_diagnostics *diagnostics)
{
	fprintf(out, ",\"%s\":[", name);
	for (size_t i = 0; i < diagnostics->count; i++) {
		eeg_put_field(out, i ? ",{" : "{", "kind",
			      diagnostics->items[i].kind);
		eeg_put_field(out, ",", "text", diagnostics->items[i].text);
		fputc('}', out);
	}
	fputc(']', out);
}

void eeg_put_words_field(FILE *out, const char *name, char *text)
{
	eeg_put_field(out, ",", name, text ? text : "");
	free(text);
}
