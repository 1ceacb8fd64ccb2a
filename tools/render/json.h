/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The analyses as JSON, for every command that shows them. Scripts rely on
 * these names: add, never rename.
 *
 * Each function adds fields to an object that its caller has opened, except
 * that one with a `key` writes a single whole value.
 */
#ifndef EEG_TOOLS_RENDER_JSON_H
#define EEG_TOOLS_RENDER_JSON_H

#include "tools/render/json_writer.h"
#include "tools/render/sentences.h"

/* Host and pid; then the tid, or the rank. */
void eeg_put_process_fields(struct eeg_json *json,
			    const struct eeg_trace *trace, eeg_ref process);
void eeg_put_thread_fields(struct eeg_json *json, const struct eeg_trace *trace,
			   eeg_ref thread);
void eeg_put_rank_fields(struct eeg_json *json, const struct eeg_trace *trace,
			 eeg_ref process);

void eeg_put_lock_fields(struct eeg_json *json, struct eeg_trace *trace,
			 const struct eeg_lock *lock);
void eeg_put_cause_fields(struct eeg_json *json, const struct eeg_trace *trace,
			  const struct eeg_cause *cause);
void eeg_put_stuck_fields(struct eeg_json *json, struct eeg_trace *trace,
			  const struct eeg_stuck_thread *thread);
void eeg_put_doubts_field(struct eeg_json *json, const struct eeg_path *path);
void eeg_put_tags_field(struct eeg_json *json, const char *tags);
/* Three fields, such as "delay_p50_ns"; null if there are no values. */
void eeg_put_percentiles(struct eeg_json *json, const char *prefix,
			 const struct eeg_histogram *histogram);

void eeg_put_summary_json(struct eeg_json *json, const struct eeg_trace *trace,
			  const struct eeg_summary *summary);
void eeg_put_path_json(struct eeg_json *json, const struct eeg_trace *trace,
		       const struct eeg_path *path);
void eeg_put_calls_json(struct eeg_json *json,
			const struct eeg_call_total *calls, size_t count);
void eeg_put_devices_json(struct eeg_json *json, const struct eeg_trace *trace,
			  const struct eeg_devices *devices);
void eeg_put_locks_json(struct eeg_json *json, struct eeg_trace *trace,
			const struct eeg_locks *locks,
			const eeg_other_waits *others);
void eeg_put_request_figures_json(struct eeg_json *json,
				  const struct eeg_requests *requests);
void eeg_put_phase_fields(struct eeg_json *json, const int64_t *phase_ns);
void eeg_put_steps_json(struct eeg_json *json, const struct eeg_steps *steps);
void eeg_put_stuck_json(struct eeg_json *json, struct eeg_trace *trace,
			const struct eeg_stuck *stuck);
void eeg_put_findings_json(struct eeg_json *json,
			   const struct eeg_findings *findings);
void eeg_put_legs_json(struct eeg_json *json,
		       const struct eeg_requests *requests,
		       const eeg_legs *legs);

void eeg_put_diagnostics_json(struct eeg_json *json, const char *key,
			      const eeg_diagnostics *diagnostics);
void eeg_put_tree_json(struct eeg_json *json, const char *key,
		       const struct eeg_requests *requests, uint32_t root);
void eeg_put_request_tags(struct eeg_json *json, const char *key,
			  const struct eeg_requests *requests,
			  const struct eeg_served *request);

#endif
