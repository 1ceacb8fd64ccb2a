/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What each side of each channel did, kept for matching. Journals are compact,
 * and go to a scratch file when together they pass a fixed size.
 */
#ifndef EEG_TOOLS_MERGE_MATCH_JOURNAL_H
#define EEG_TOOLS_MERGE_MATCH_JOURNAL_H

#include "tools/trace/event.h"

enum eeg_entry_type {
	EEG_ENTRY_DATA,
	EEG_ENTRY_SKIP,	      /* bytes of calls that a cut left out */
	EEG_ENTRY_CHECKPOINT, /* plus its enum eeg_checkpoint bits */
};

struct eeg_entry {
	unsigned type;
	int64_t start_ns;
	int64_t end_ns;
	uint64_t position;
	uint64_t amount;
};

struct eeg_extent {
	uint64_t offset;
	uint64_t size;
};

struct eeg_journal {
	eeg_ref host;
	eeg_ref process; /* the first to move bytes */
	uint64_t calls;
	uint64_t bytes;
	int64_t last_start_ns;
	bool several_hosts;
	bool cut_short; /* more may have been moved than was recorded */
	bool opened;
	bool begun;
	EEG_LIST(uint8_t) recent;
	EEG_LIST(struct eeg_extent) spilled;

	/* What matching found. */
	eeg_ref peer_process;
	uint64_t matched_bytes;
	unsigned mismatches;
};

struct eeg_channel_use {
	uint64_t positions[2];
	struct eeg_journal *sides[2]; /* NULL unless it can be matched */
	eeg_ref host;
	int64_t first_ns;
	int64_t last_ns;
};

struct eeg_seen_datagram {
	uint64_t digest;
	uint64_t position;
	int64_t time_ns; /* a send's start, a receive's end */
	uint32_t side;
	uint32_t host;
	uint32_t size;
	uint32_t to_address; /* a string */
	uint16_t to_port;
};

struct eeg_traffic {
	struct eeg_trace *trace;
	struct eeg_channel_use *channels; /* by row */
	EEG_LIST(struct eeg_seen_datagram) datagrams;
	size_t recent_bytes; /* of the machines that are done */
	uint64_t spilled_bytes;
	int fd;
	int error; /* of the scratch file */
};

/* Keeps the journals of one machine at a time. Set ->traffic; zero the rest. */
struct eeg_journalist {
	struct eeg_traffic *traffic;
	EEG_LIST(struct eeg_journal *) journals;
	EEG_LIST(struct eeg_seen_datagram) datagrams;
	size_t recent_bytes;
};

void eeg_traffic_init(struct eeg_traffic *traffic, struct eeg_trace *trace);

/*
 * Gives the event its positions, and notes it. Each host's events come in
 * order. `earlier` is its source's ->positions.
 */
void eeg_traffic_add(struct eeg_journalist *journalist, eeg_ref host,
		     struct eeg_event *event, struct eeg_map *earlier);
void eeg_journalist_leave_machine(struct eeg_journalist *journalist);
void eeg_traffic_free(struct eeg_traffic *traffic);

/* Set ->traffic and ->journal, and zero the rest. */
struct eeg_journal_reader {
	struct eeg_traffic *traffic;
	const struct eeg_journal *journal;
	size_t next_extent;
	uint8_t *bytes;
	struct eeg_cursor cur;
	struct eeg_entry entry;
};

bool eeg_journal_refill(struct eeg_journal_reader *reader);
void eeg_journal_close(struct eeg_journal_reader *reader);

/* Fills ->entry. */
static inline __attribute__((always_inline)) bool
eeg_journal_next(struct eeg_journal_reader *reader)
{
	struct eeg_entry *entry = &reader->entry;

	if (!reader->cur.left && !eeg_journal_refill(reader))
		return false;
	if (entry->type < EEG_ENTRY_CHECKPOINT)
		entry->position += entry->amount;
	entry->type = (unsigned)eeg_cursor_varint(&reader->cur);
	entry->start_ns += (int64_t)eeg_cursor_varint(&reader->cur);
	entry->end_ns =
		entry->start_ns + (int64_t)eeg_cursor_varint(&reader->cur);
	entry->amount = eeg_cursor_varint(&reader->cur);
	return true;
}

#endif
