/* SPDX-License-Identifier: Apache-2.0 */
/* The parts of a trace that several commands print. */
#ifndef EEG_TOOLS_RENDER_SHOW_H
#define EEG_TOOLS_RENDER_SHOW_H

#include "tools/render/json_writer.h"
#include "tools/trace/trace.h"

/* A JSON list of frames. */
void eeg_put_stack_json(struct eeg_json *json, const char *key,
			const struct eeg_trace *trace, eeg_ref stack);
/* The same for a site, as the field "stack". */
void eeg_put_site_stack(struct eeg_json *json, const struct eeg_trace *trace,
			eeg_ref site);

/* Up to `limit` frames, one a line, cut to `width` unless that is 0. */
void eeg_put_stack(FILE *out, const struct eeg_trace *trace, eeg_ref stack,
		   int indent, unsigned limit, size_t width);

/* Each host's correction, its bound and its share of matched bytes. */
void eeg_put_hosts(FILE *out, const struct eeg_trace *trace, int indent,
		   size_t limit);
void eeg_put_hosts_json(struct eeg_json *json, const struct eeg_trace *trace);

#endif
