/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/render/json.h"

void eeg_put_process_fields(struct eeg_json *json,
			    const struct eeg_trace *trace, eeg_ref process)
{
	const struct eeg_process *row = &trace->processes.rows[process];

	eeg_json_text(json, "host", eeg_host_name(trace, row->host));
	eeg_json_uint(json, "pid", row->pid);
}

void eeg_put_thread_fields(struct eeg_json *json, const struct eeg_trace *trace,
			   eeg_ref thread)
{
	eeg_put_process_fields(json, trace,
			       trace->threads.rows[thread].process);
	eeg_json_uint(json, "tid", trace->threads.rows[thread].tid);
}

void eeg_put_percentiles(struct eeg_json *json, const char *prefix,
			 const struct eeg_histogram *histogram)
{
	static const char *const names[] = { "p50", "p99", "max" };
	int64_t values[] = { eeg_percentile(histogram, 50),
			     eeg_percentile(histogram, 99), histogram->max };

	for (size_t i = 0; i < EEG_COUNT_OF(names); i++)
		eeg_json_int_if(
			json,
			eeg_short_format("%s%s_ns", prefix, names[i]).text,
			histogram->count, values[i]);
}

void eeg_put_diagnostics_json(struct eeg_json *json, const char *key,
			      const eeg_diagnostics *diagnostics)
{
	eeg_json_open_array(json, key);
	eeg_for_each(diagnostic, diagnostics) {
		eeg_json_open_object(json, NULL);
		eeg_json_text(json, "kind", diagnostic->kind);
		eeg_json_text(json, "text", diagnostic->text);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
}
