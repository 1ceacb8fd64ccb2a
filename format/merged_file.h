/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The file that eeg-merge writes: a header, then sections, each compressed and
 * checksummed by itself. The tables come first, so that a file that was cut
 * short still opens, then the events in order of time, and then their zoom
 * summaries and the graph. eeg-format(5) is the specification.
 */
#ifndef EEG_FORMAT_MERGED_FILE_H
#define EEG_FORMAT_MERGED_FILE_H

#include <stddef.h>
#include <stdint.h>

#define EEG_MERGED_MAGIC "\211EEGmerg"
#define EEG_MERGED_VERSION 1
#define EEG_SECTION_MAGIC 0x5ec7ee61U

/* A section's limit, compressed or not. */
#define EEG_SECTION_MAX (256 << 10)
#define EEG_STRING_MAX (32 << 10)

struct eeg_merged_header {
	char magic[8];
	uint32_t version;
	uint32_t header_size;
};

#define EEG_ZOOM_LEVELS 8
/* How many summaries one of the next level covers. */
#define EEG_ZOOM_FAN 16

/* Readers skip types that they do not know. */
enum eeg_section_type {
	EEG_SECTION_END = 1,
	EEG_SECTION_EVENTS = 2,
	EEG_SECTION_STRINGS = 3,
	EEG_SECTION_FIRST_ZOOM = 4, /* plus its level, less one */
	EEG_SECTION_GRAPH = 12,
	EEG_SECTION_FIRST_TABLE = 16, /* plus the table's number */
};

struct eeg_section {
	uint32_t magic;
	uint32_t check; /* of the rest of this header */
	uint32_t type;
	uint32_t count; /* events, strings or rows */
	uint32_t stored_size;
	uint32_t raw_size;
	uint64_t checksum; /* of the stored bytes */
	union {
		uint64_t host;	/* of events */
		uint64_t total; /* rows in the whole table */
	};
	uint64_t first;	  /* number of the first event in its host, or row */
	int64_t first_ns; /* on the host's clock */
	int64_t last_ns;  /* the latest end of any event */
};

#define EEG_SECTION_CHECKED_BYTES \
	(sizeof(struct eeg_section) - offsetof(struct eeg_section, type))

/* Which fields an event has, beside its site and times. */
enum eeg_event_field {
	EEG_FIELD_SUBJECT = 1 << 0,
	EEG_FIELD_RESULT = 1 << 1,
	EEG_FIELD_THREAD = 1 << 2,
	EEG_FIELD_DURATION = 1 << 3,
	EEG_FIELD_POSITION = 1 << 4,
	EEG_FIELD_EXTRA = 1 << 5,
	EEG_FIELD_CONTENDED = 1 << 6,
	EEG_FIELD_DETAILS = 1 << 7,
	EEG_FIELD_SOURCE_POSITION = 1 << 8,
	EEG_FIELD_UNFINISHED = 1 << 9,
};

#endif
