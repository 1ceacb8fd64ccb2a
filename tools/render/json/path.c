/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/analysis/stacks.h"
#include "tools/render/json.h"
#include "tools/render/show.h"

void eeg_put_cause_fields(struct eeg_json *json, const struct eeg_trace *trace,
			  const struct eeg_cause *cause)
{
	static const char *const bases[] = { "inside", "before", "after",
					     "sample", "none" };
	static const char *const reasons[EEG_REASONS] = { "",
							  "throttled",
							  "unseen_wait",
							  "page_faults",
							  "nagle",
							  "retransmission",
							  "lost_syn",
							  "accept_queue",
							  "full_window",
							  "full_pipe",
							  "suspended",
							  "garbage_collection",
							  "compilation",
							  "checkpoint",
							  "anomaly_mode" };

	eeg_json_text(json, "state", eeg_state_name(cause->state));
	eeg_json_text(json, "name",
		      cause->site ? eeg_site_name(trace, cause->site) : "");
	eeg_json_text(json, "basis", bases[cause->basis]);
	if (cause->reason)
		eeg_json_text(json, "reason", reasons[cause->reason]);
	if (cause->preemptor)
		eeg_json_text(json, "rival",
			      eeg_string(trace, cause->preemptor));
	eeg_json_words(json, "text", eeg_cause_words(trace, cause));
	eeg_put_stack_json(json, "stack", trace, cause->stack);
	if (cause->asker)
		eeg_put_stack_json(json, "caller_stack", trace,
				   trace->sites.rows[cause->asker].stack);
	if (cause->gate.site)
		eeg_put_stack_json(json, "waiter_stack", trace,
				   trace->sites.rows[cause->gate.site].stack);
	if (cause->queued_ns)
		eeg_json_int(json, "queued_ns", cause->queued_ns);
}

void eeg_put_doubts_field(struct eeg_json *json, const struct eeg_path *path)
{
	eeg_diagnostics doubts = eeg_path_doubts(path);

	eeg_put_diagnostics_json(json, "uncertainty", &doubts);
	eeg_diagnostics_free(&doubts);
}

void eeg_put_path_json(struct eeg_json *json, const struct eeg_trace *trace,
		       const struct eeg_path *path)
{
	eeg_json_int(json, "path_ns", path->path_ns);
	eeg_json_int(json, "idle_ns", path->idle_ns);
	eeg_json_int(json, "start_ts", path->start_ts);
	eeg_json_int(json, "end_ts", path->end_ts);
	eeg_json_open_object(json, "states");
	for (int state = 0; state < EEG_STATES; state++)
		eeg_json_int(json, eeg_state_name(state),
			     path->state_ns[state]);
	eeg_json_close_object(json);
	eeg_json_open_array(json, "causes");
	eeg_for_each(cause, &path->causes) {
		eeg_json_open_object(json, NULL);
		eeg_put_thread_fields(json, trace, cause->thread);
		eeg_json_uint(json, "threads", cause->threads);
		eeg_json_int(json, "ns", cause->ns);
		eeg_json_int(json, "uncertain_ns", cause->uncertain_ns);
		eeg_put_cause_fields(json, trace, cause);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
	eeg_json_open_array(json, "chain");
	eeg_for_each(step, &path->chain) {
		eeg_json_open_object(json, NULL);
		eeg_put_thread_fields(json, trace, step->thread);
		eeg_json_int(json, "ts", step->ts);
		eeg_json_int(json, "dur", step->dur);
		eeg_json_uint(json, "cause", step->cause);
		eeg_json_close_object(json);
	}
	eeg_json_close_array(json);
	eeg_json_bool(json, "chain_is_cut", path->chain_is_cut);
	eeg_put_doubts_field(json, path);
}

static void put_finding(struct eeg_json *json,
			const struct eeg_findings *findings,
			const struct eeg_finding *finding)
{
	const struct eeg_trace *trace = findings->stuck.trace;
	struct eeg_frame_walk own = { .function = "", .file = "" };

	eeg_find_own_frame(&own, trace, finding->stack);
	eeg_json_open_object(json, NULL);
	eeg_put_thread_fields(json, trace,
			      finding->thread ? finding->thread->thread :
						finding->example.thread);
	eeg_json_text(json, "section", eeg_finding_section(finding));
	eeg_json_words(json, "text", eeg_finding_words(findings, finding));
	eeg_json_text(json, "unit", eeg_finding_unit(finding));
	eeg_json_text(json, "function", own.function);
	eeg_json_text(json, "file", own.file);
	eeg_json_text(json, "state", eeg_state_name(finding->state));
	eeg_json_text(json, "evidence", eeg_evidence_name(finding->evidence));
	eeg_json_uint(json, "line", own.line);
	eeg_json_int(json, "ns", finding->ns);
	if (finding->blame) {
		eeg_json_text(json, "service",
			      eeg_string(trace, finding->blame->service->name));
		eeg_json_uint(json, "count", finding->blame->service->count);
		eeg_put_percentiles(json, "",
				    &finding->blame->service->latency);
	}
	if (finding->after_ns >= 0)
		eeg_json_int(json, "after_ns", finding->after_ns);
	eeg_json_close_object(json);
}

void eeg_put_findings_json(struct eeg_json *json,
			   const struct eeg_findings *findings)
{
	eeg_json_open_array(json, "findings");
	eeg_for_each(finding, &findings->all)
		put_finding(json, findings, finding);
	eeg_json_close_array(json);
}
