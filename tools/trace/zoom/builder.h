/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Making a host's zoom summaries as its blocks are written. Level 1 has a
 * summary for each block, and each level above one for every EEG_ZOOM_FAN of
 * the level below. A summary keeps long events, and those that reach outside
 * it, as they are; the others become crowds.
 */
#ifndef EEG_TOOLS_TRACE_ZOOM_BUILDER_H
#define EEG_TOOLS_TRACE_ZOOM_BUILDER_H

#include "tools/trace/zoom/shape.h"

typedef void eeg_section_sink(void *context, struct eeg_section *section,
			      const uint8_t *raw);

struct eeg_zoom_builder *eeg_zoom_builder_new(const struct eeg_trace *trace,
					      eeg_section_sink *sink,
					      void *context);

void eeg_zoom_add_event(struct eeg_zoom_builder *builder,
			const struct eeg_event *event);

/* The events since the last block are this one's. */
void eeg_zoom_end_block(struct eeg_zoom_builder *builder,
			const struct eeg_section *block);
void eeg_zoom_end_host(struct eeg_zoom_builder *builder);

void eeg_zoom_builder_free(struct eeg_zoom_builder *builder);

#endif
