/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A trace: its tables in memory, and its events in compressed blocks on disk.
 *
 * A function that can fail returns false and leaves a message, which names the
 * file and the cause, in ->error. Damage that leaves something to read becomes
 * a row of ->notes instead. Nothing under tools/trace prints.
 */
#ifndef EEG_TOOLS_TRACE_TRACE_H
#define EEG_TOOLS_TRACE_TRACE_H

#include <stdbool.h>

#include "format/merged_file.h"
#include "tools/base/list.h"
#include "tools/base/map.h"
#include "tools/trace/model.h"

/* Adding a row may move the others. */
#define EEG_TABLE_OF(type)                                     \
	union {                                                \
		struct eeg_table any;                          \
		struct {                                       \
			struct type *rows;                     \
			size_t count; /* with the blank row */ \
		};                                             \
	}

struct eeg_table {
	uint64_t *words;
	size_t count;
	size_t room;
	unsigned width;
	unsigned key_width;
	uint32_t *index; /* open addressing; built on first use */
	size_t index_mask;
	size_t indexed;
};

enum eeg_table_id {
#define EEG_TABLE_ID(member, ...) EEG_TABLE_##member,
	EEG_TABLES(EEG_TABLE_ID, EEG_TABLE_ID) EEG_TABLE_COUNT,
	EEG_TABLE_strings = EEG_TABLE_COUNT,
};

/* A section of events, and where it is. */
struct eeg_block {
	struct eeg_section section;
	uint64_t offset; /* of the section's header */
};

typedef EEG_LIST(struct eeg_block) eeg_blocks;

/* What one query has worked out from the tables, for the next: a query is made
 * for each request. It lasts as long as the open graph. A zero is not known
 * yet. */
struct eeg_memo {
	uint16_t *own_frames; /* by stack; see analysis/stacks.c */
	uint8_t *site_traits; /* see analysis/path/ledger.c */
	size_t stack_count, site_count;
	struct eeg_own_stretch *overheads;
	size_t overhead_count;
};

struct eeg_trace {
#define EEG_TABLE_MEMBER(member, type, ...) EEG_TABLE_OF(type) member;
	EEG_TABLES(EEG_TABLE_MEMBER, EEG_TABLE_MEMBER)
	EEG_LIST(char *) strings;
	struct eeg_map strings_by_hash;

	/* From process files, for binaries that are gone. They are not stored.
	 */
	EEG_LIST(struct eeg_recorded_symbol {
		eeg_ref module;
		uint64_t start;
		uint64_t size;
		eeg_ref name;
	})
	recorded_symbols;
	/* Likewise, by module: the path of a copy that eeg-record kept. */
	struct eeg_map copies;

	eeg_blocks blocks;    /* each host's are in order */
	eeg_blocks summaries; /* of the blocks, for zooming */
	bool wants_summaries; /* whenever its blocks are written */
	eeg_blocks graph_blocks;
	int fd;
	int graph_fd;		 /* -1 if the graph is in ->fd */
	struct eeg_graph *graph; /* once it is open */
	void (*free_graph)(struct eeg_graph *graph);
	struct eeg_memo memo;
	char *path;	   /* for messages */
	bool uses_aliases; /* in the names of frames, which scripts do not
			      expect */
	char *error;
};

#define eeg_for_each_row(row, table)                              \
	for (__typeof__(*(table)->rows) *row = (table)->rows + 1; \
	     row < (table)->rows + (table)->count; row++)

#define eeg_row_number(table, row) ((eeg_ref)((row) - (table)->rows))

void eeg_trace_init(struct eeg_trace *trace);
void eeg_trace_free(struct eeg_trace *trace);

void eeg_drop_graph(struct eeg_trace *trace);

static inline int eeg_graph_fd(const struct eeg_trace *trace)
{
	return trace->graph_fd < 0 ? trace->fd : trace->graph_fd;
}

struct eeg_table *eeg_trace_table(struct eeg_trace *trace,
				  enum eeg_table_id id);

/* The row with this row's key: 0 if there is none, or else it is added. */
eeg_ref eeg_table_find(struct eeg_table *table, const void *row);
eeg_ref eeg_table_intern(struct eeg_table *table, const void *row);
eeg_ref eeg_table_append(struct eeg_table *table, const void *row);

/* Adds blank rows, or drops rows, until there are `count`. */
void eeg_table_resize(struct eeg_table *table, size_t count);

/* Text ends at its first NUL, and is cut at EEG_STRING_MAX. */
eeg_ref eeg_intern_bytes(struct eeg_trace *trace, const void *text,
			 size_t size);
eeg_ref eeg_intern(struct eeg_trace *trace, const char *text);

/* Comes from a traced program or a file: escape it before showing it. */
static inline const char *eeg_string(const struct eeg_trace *trace, eeg_ref ref)
{
	return trace->strings.items[ref] ? trace->strings.items[ref] : "";
}

static inline struct eeg_overview *eeg_overview(const struct eeg_trace *trace)
{
	return &trace->overview.rows[trace->overview.count - 1];
}

static inline const struct eeg_process *
eeg_process_of(const struct eeg_trace *trace, eeg_ref thread)
{
	return &trace->processes.rows[trace->threads.rows[thread].process];
}

static inline const char *eeg_host_name(const struct eeg_trace *trace,
					eeg_ref host)
{
	return eeg_string(trace, trace->hosts.rows[host].name);
}

/* Hosts in order of name. The caller frees the array of hosts.count - 1. */
eeg_ref *eeg_hosts_by_name(const struct eeg_trace *trace);

/* Sets ->error and returns false. */
bool eeg_fail(struct eeg_trace *trace, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Write "FILE: CAUSE" or "FILE: byte N: CAUSE": like causes are shown as one.
 */
void eeg_add_note(struct eeg_trace *trace, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

#endif
