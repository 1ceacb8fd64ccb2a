/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A trace's links, in a scratch file. One process writes them in the order that
 * the reader finds them, while another looks them up by time.
 */
#ifndef EEG_TOOLS_VIEW_LINK_FILE_H
#define EEG_TOOLS_VIEW_LINK_FILE_H

#include "tools/trace/link.h"

struct eeg_link_chunk {
	uint64_t offset;
	uint64_t size;
	/* The earliest and latest, by enum eeg_link_end. */
	int64_t first_ts[2];
	int64_t last_ts[2];
};

enum eeg_link_end {
	EEG_LINK_DEPARTURE,
	EEG_LINK_ARRIVAL
};

/* Set ->fd, and zero the rest. */
struct eeg_link_file {
	int fd;
	uint64_t size;
	int error;
	eeg_links links; /* of one chunk */
	EEG_LIST(struct eeg_link_chunk) chunks;
};

static inline int64_t eeg_link_ts(const struct eeg_link *link,
				  enum eeg_link_end end)
{
	return link->from.ts + (end == EEG_LINK_ARRIVAL ? link->delay_ns : 0);
}

static inline bool eeg_chunk_reaches(const struct eeg_link_chunk *chunk,
				     enum eeg_link_end end, int64_t from_ts,
				     int64_t to_ts)
{
	return chunk->last_ts[end] >= from_ts && chunk->first_ts[end] <= to_ts;
}

/* For the writer. */
void eeg_link_file_add(struct eeg_link_file *file, const struct eeg_link *link);
void eeg_link_file_flush(struct eeg_link_file *file);

/* For the reader: learns of the chunks below this size. */
void eeg_link_file_catch_up(struct eeg_link_file *file, uint64_t size);
/* Valid until the next call. Their sites are 0. */
const eeg_links *eeg_link_file_read(struct eeg_link_file *file,
				    const struct eeg_link_chunk *chunk);

void eeg_link_file_close(struct eeg_link_file *file);

#endif
