/* SPDX-License-Identifier: Apache-2.0 */
#include <inttypes.h>

#include "tools/analysis/stacks.h"
#include "tools/render/json.h"

void eeg_put_cause_fields(FILE *out, const struct eeg_trace *trace,
			  const struct eeg_cause *cause)
{
	static const char *const bases[] = { "inside", "before", "after",
					     "sample", "none" };
	char *text = eeg_cause_words(trace, cause);

	eeg_put_field(out, ",", "state", eeg_state_name(cause->state));
	eeg_put_field(out, ",", "name",
		      cause->site ? eeg_site_name(trace, cause->site) : "");
	eeg_put_field(out, ",", "basis", bases[cause->basis]);
	if (cause->preemptor)
		eeg_put_field(out, ",", "rival",
			      eeg_string(trace, cause->preemptor));
	eeg_put_field(out, ",", "text", text);
	eeg_put_stack_field(out, trace, "stack", cause->stack);
	free(text);
}

void eeg_put_doubts_field(FILE *out, const struct eeg_path *path)
{
	eeg_diagnostics doubts = eeg_path_doubts(path);

	eeg_put_diagnostics_field(out, "uncertainty", &doubts);
	eeg_diagnostics_free(&doubts);
}

void eeg_put_path_json(FILE *out, const struct eeg_trace *trace,
		       const struct eeg_path *path)
{
	fprintf(out,
		"{\"path_ns\":%" PRId64 ",\"idle_ns\":%" PRId64
		",\"start_ts\":%" PRId64 ",\"end_ts\":%" PRId64 ",\"states\":",
		path->path_ns, path->idle_ns, path->start_ts, path->end_ts);
	for (int state = 0; state < EEG_STATES; state++)
		fprintf(out, "%s\"%s\":%" PRId64, state ? "," : "{",
			eeg_state_name(state), path->state_ns[state]);
	fputs("},\"causes\":[", out);
	for (size_t i = 0; i < path->causes.count; i++) {
		const struct eeg_cause *cause = &path->causes.items[i];

		eeg_begin_with_thread(out, i, trace, cause->thread);
		fprintf(out,
			",\"threads\":%" PRIu64 ",\"ns\":%" PRId64
			",\"uncertain_ns\":%" PRId64,
			cause->threads, cause->ns, cause->uncertain_ns);
		eeg_put_cause_fields(out, trace, cause);
		fputc('}', out);
	}
	fputs("],\"chain\":[", out);
	for (size_t i = 0; i < path->chain.count; i++) {
		const struct eeg_path_step *step = &path->chain.items[i];

		eeg_begin_with_thread(out, i, trace, step->thread);
		fprintf(out,
			",\"ts\":%" PRId64 ",\"dur\":%" PRId64
			",\"cause\":%" PRIu32 "}",
			step->ts, step->dur, step->cause);
	}
	fprintf(out, "],\"chain_is_cut\":%s",
		path->chain_is_cut ? "true" : "false");
	eeg_put_doubts_field(out, path);
}

static void put_finding(FILE *out, const struct eeg_findings *findings,
			const struct eeg_finding *finding)
{
	const struct eeg_trace *trace = findings->stuck.trace;
	struct eeg_frame_walk own = { .function = "", .file = "" };

	eeg_find_own_frame(&own, trace, finding->stack);
	eeg_begin_with_thread(out, (size_t)(finding - findings->all.items),
			      trace,
			      finding->thread ? finding->thread->thread :
						finding->example.thread);
	eeg_put_field(out, ",", "section", eeg_finding_section(finding));
	eeg_put_words_field(out, "text", eeg_finding_words(findings, finding));
	eeg_put_field(out, ",", "unit", eeg_finding_unit(finding));
	eeg_put_field(out, ",", "function", own.function);
	eeg_put_field(out, ",", "file", own.file);
	eeg_put_field(out, ",", "state", eeg_state_name(finding->state));
	eeg_put_field(out, ",", "evidence",
		      eeg_evidence_name(finding->evidence));
	fprintf(out, ",\"line\":%" PRIu64 ",\"ns\":%" PRId64, own.line,
		finding->ns);
	fprintf(out, finding->after_ns < 0 ? "}" : ",\"after_ns\":%" PRId64 "}",
		finding->after_ns);
}

void eeg_put_findings_json(FILE *out, const struct eeg_findings *findings)
{
	fputs(",\"findings\":[", out);
	eeg_for_each(finding, &findings->all)
		put_finding(out, findings, finding);
	fputc(']', out);
}
