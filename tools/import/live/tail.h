/* SPDX-License-Identifier: Apache-2.0 */
/* The blocks of a process file that have bytes yet to be read, as it grows. */
#ifndef EEG_TOOLS_IMPORT_LIVE_TAIL_H
#define EEG_TOOLS_IMPORT_LIVE_TAIL_H

#include "tools/import/process_input.h"

struct eeg_tail_block {
	uint64_t offset;
	uint32_t check;
	uint32_t stream;
	uint32_t sequence;
	uint32_t taken; /* bytes; the caller moves it on */
	bool is_done;	/* nothing will follow what was last read */
	/* The caller's, for where ->taken is. */
	uint64_t ticks;
	uint64_t last_address;
	uint64_t thread;
};

typedef EEG_LIST(struct eeg_tail_block) eeg_tail_blocks;

/* Zeroed is new. */
struct eeg_tail {
	eeg_tail_blocks events; /* by stream, then sequence */
	eeg_tail_blocks definitions;
	eeg_tail_blocks counters;
	struct eeg_anchor newest;
	struct eeg_tick_scale all; /* if it is asked to keep them */
	bool keeps_anchors;
	uint64_t missed_blocks; /* overwritten or damaged before they were read
				 */
	bool sealed_only;

	uint64_t scanned;
	eeg_bytes peeked;
	EEG_LIST(uint64_t) unannounced; /* pages that may yet start a block */
	struct eeg_map sequences; /* by stream, the latest that was found */
	struct eeg_map known;	  /* offsets of the other blocks */
};

/* Finds new blocks, and forgets those of events that are done. */
void eeg_tail_scan(struct eeg_tail *tail, struct eeg_input_file *file,
		   const struct eeg_process_header *header);

/* Adds the anchors among the unread events to ->all. */
void eeg_tail_gather_anchors(struct eeg_tail *tail,
			     struct eeg_input_file *file);

/* Finds only new blocks of definitions, and leaves ->events as it is. */
void eeg_tail_scan_ahead(struct eeg_tail *tail, struct eeg_input_file *file);

/* Adds the block's bytes from ->taken on, and returns how many there were. */
size_t eeg_tail_read(struct eeg_tail *tail, struct eeg_input_file *file,
		     struct eeg_tail_block *block, eeg_bytes *bytes);

/* The same records, which stay unread. Their times are not valid, and they last
 * until the next peek. */
struct eeg_record_decoder eeg_tail_peek(struct eeg_tail *tail,
					struct eeg_input_file *file,
					const struct eeg_tail_block *block);

void eeg_tail_free(struct eeg_tail *tail);

#endif
