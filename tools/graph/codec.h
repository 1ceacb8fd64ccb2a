/* SPDX-License-Identifier: Apache-2.0 */
/* A chunk's bytes. Times go apart from the other fields, which then compress
 * well. */
#ifndef EEG_TOOLS_GRAPH_CODEC_H
#define EEG_TOOLS_GRAPH_CODEC_H

#include "tools/graph/graph.h"
#include "tools/trace/attributes.h"

#define EEG_EDGES_MAX 2048
#define EEG_RECENT_IDS 64

/* Zeroed at a chunk's start. */
struct eeg_encoder {
	eeg_bytes fields;
	eeg_bytes times;
	int64_t last_ts;
};

struct eeg_decoder {
	const struct eeg_trace *trace;
	struct eeg_cursor fields;
	struct eeg_cursor times;
	int64_t last_ts;
};

typedef EEG_LIST(struct eeg_edge) eeg_edges;

void eeg_encode_segment(struct eeg_encoder *encoder,
			const struct eeg_segment *segment);
/* `recent` starts as zeros too. */
void eeg_encode_link(struct eeg_encoder *encoder,
		     uint64_t recent[EEG_RECENT_IDS],
		     const struct eeg_link *link);

/* These are false at the end, and for what refers outside the trace's tables.
 * The edges go to the list. */
bool eeg_decode_segment(struct eeg_decoder *decoder,
			struct eeg_segment *segment, eeg_edges *edges);
bool eeg_decode_link(struct eeg_decoder *decoder,
		     uint64_t recent[EEG_RECENT_IDS], struct eeg_link *link);

#endif
