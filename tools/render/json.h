/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The analyses as JSON, for every command that shows them. Scripts rely on
 * these names: add, never rename.
 */
#ifndef EEG_TOOLS_RENDER_JSON_H
#define EEG_TOOLS_RENDER_JSON_H

#include <stdio.h>

#include "tools/render/sentences.h"

/* `before` is a comma, a brace or nothing. */
void eeg_put_field(FILE *out, const char *before, const char *name,
		   const char *text);

/* Each opens the object at this place in a list, with its host and pid. */
void eeg_begin_with_process(FILE *out, size_t index,
			    const struct eeg_trace *trace, eeg_ref process);
void eeg_begin_with_thread(FILE *out, size_t index,
			   const struct eeg_trace *trace, eeg_ref thread);
void eeg_begin_with_rank(FILE *out, size_t index, const struct eeg_trace *trace,
			 eeg_ref process);
void eeg_begin_lock_json(FILE *out, size_t index, struct eeg_trace *trace,
			 const struct eeg_lock *lock);

/* These open an object, and leave it open. */
void eeg_put_summary_json(FILE *out, const struct eeg_trace *trace,
			  const struct eeg_summary *summary);
void eeg_put_path_json(FILE *out, const struct eeg_trace *trace,
		       const struct eeg_path *path);

/* Whole objects. */
void eeg_put_tree_json(FILE *out, const struct eeg_requests *requests,
		       uint32_t root);
void eeg_put_request_tags(FILE *out, const struct eeg_requests *requests,
			  const struct eeg_served *request);

/* Fields, with no comma before the first. */
void eeg_put_calls_json(FILE *out, const struct eeg_call_total *calls,
			size_t count);
void eeg_put_devices_json(FILE *out, const struct eeg_trace *trace,
			  const struct eeg_devices *devices);
void eeg_put_locks_json(FILE *out, struct eeg_trace *trace,
			const struct eeg_locks *locks);
void eeg_put_request_figures_json(FILE *out,
				  const struct eeg_requests *requests);
void eeg_put_steps_json(FILE *out, const struct eeg_steps *steps);
void eeg_put_stuck_json(FILE *out, struct eeg_trace *trace,
			const struct eeg_stuck *stuck);

/* Further fields. */
void eeg_put_findings_json(FILE *out, const struct eeg_findings *findings);
void eeg_put_legs_json(FILE *out, const eeg_legs *legs);
void eeg_put_cause_fields(FILE *out, const struct eeg_trace *trace,
			  const struct eeg_cause *cause);
void eeg_put_stuck_fields(FILE *out, struct eeg_trace *trace,
			  const struct eeg_stuck_thread *thread);
void eeg_put_stack_field(FILE *out, const struct eeg_trace *trace,
			 const char *name, eeg_ref stack);
void eeg_put_doubts_field(FILE *out, const struct eeg_path *path);
void eeg_put_diagnostics_field(FILE *out, const char *name,
			       const eeg_diagnostics *diagnostics);
void eeg_put_tags_field(FILE *out, const char *tags);
/* Frees the text, which may be NULL for an empty one. */
void eeg_put_words_field(FILE *out, const char *name, char *text);

/* Three more fields, such as "delay_p50_ns"; null if there are no values. */
void eeg_put_percentiles(FILE *out, const char *prefix,
			 const struct eeg_histogram *histogram);

#endif
