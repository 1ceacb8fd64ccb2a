/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The events of one section. A block stands alone: fields are stored as their
 * differences from guesses that start afresh in each. Times, which hardly
 * compress, are kept apart from the rest, which mostly repeats.
 */
#ifndef EEG_TOOLS_TRACE_EVENT_BLOCK_H
#define EEG_TOOLS_TRACE_EVENT_BLOCK_H

#include "tools/trace/event.h"

#define EEG_GUESS_SLOTS 256
/* A block is full when one of its two parts has this many bytes. */
#define EEG_BLOCK_PART (48 << 10)
#define EEG_EVENT_MAX (EEG_DETAILS_MAX + 10 * EEG_VARINT_MAX)

struct eeg_guesses {
	int64_t start_ns;
	eeg_ref thread;
	uint64_t subjects[EEG_GUESS_SLOTS];  /* by site */
	uint64_t positions[EEG_GUESS_SLOTS]; /* by side */
};

/* Zeroed is empty. */
struct eeg_block_encoder {
	struct eeg_section section;
	struct eeg_guesses guesses;
	size_t fields_size;
	size_t times_size;
	uint8_t times[EEG_BLOCK_PART + EEG_EVENT_MAX];
	uint8_t raw[sizeof(uint32_t) +
		    2 * ((size_t)EEG_BLOCK_PART + EEG_EVENT_MAX)];
};

/* Events come in order of their start. Returns true when the block is full. */
bool eeg_block_add(struct eeg_block_encoder *encoder,
		   const struct eeg_event *event);

/* Completes ->raw and ->section, and returns where in ->raw the times start. */
size_t eeg_block_finish(struct eeg_block_encoder *encoder);
void eeg_block_restart(struct eeg_block_encoder *encoder);

/* What references in a block may be, and the kind of each site. */
struct eeg_block_context {
	size_t threads;
	size_t sites;
	size_t channels;
	uint8_t *kinds;
};

/* The caller frees ->kinds. */
struct eeg_block_context eeg_block_context_of(const struct eeg_trace *trace);

struct eeg_block_decoder {
	struct eeg_cursor fields;
	struct eeg_cursor times;
	struct eeg_guesses guesses;
};

void eeg_block_open(struct eeg_block_decoder *decoder,
		    const struct eeg_section *section, const uint8_t *raw);

/* False if the bytes are no valid event; the caller knows how many are due. */
bool eeg_block_decode(struct eeg_block_decoder *decoder,
		      const struct eeg_block_context *context,
		      struct eeg_event *event);

#endif
