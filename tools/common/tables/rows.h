/* SPDX-License-Identifier: Apache-2.0 */
/* Making the rows of those tables from a trace, whole or as it grows. */
#ifndef EEG_TOOLS_COMMON_TABLES_ROWS_H
#define EEG_TOOLS_COMMON_TABLES_ROWS_H

#include "tools/analysis/requests.h"
#include "tools/common/tables/schema.h"
#include "tools/import/live/follower.h"
#include "tools/render/args.h"

#define EEG_WANTS(sheet) (1U << (sheet))
#define EEG_WANTS_ARGS EEG_WANTS(EEG_SHEETS)
#define EEG_WANTS_CAUSES EEG_WANTS(EEG_SHEETS + 1)
/* Columns that cost much, and are left blank unless they are wanted. */
#define EEG_WANTS_COLUMNS (EEG_WANTS_ARGS | EEG_WANTS_CAUSES)

#define EEG_SLOT_NS (1 << 26)

static inline int64_t eeg_slot_of(int64_t ns)
{
	return ns - ns % EEG_SLOT_NS;
}

struct eeg_process_cells {
	int64_t id;
	const char *host;
	const char *service;
	int64_t to_wall_ns;
};

struct eeg_conversation_total {
	uint64_t key;
	uint64_t sent, received, calls;
	int64_t process_id;
	int64_t wall_ns;
	eeg_ref process,
		channel; /* not 0: it has changed since it was last given */
	bool is_closed;
};

/* Set the first six as needed, and zero the rest. */
struct eeg_tabulator {
	struct eeg_trace *trace;
	unsigned wanted;
	/* There is a cell for each column of either engine. */
	void (*take_row)(void *context, enum eeg_sheet_id sheet,
			 const struct eeg_cell *cells);
	void *context;
	const bool *left_out; /* of a whole trace, by process; may be NULL */
	/* Whether to give the requests that ended in that slot; may be NULL. */
	bool (*is_due)(void *context, eeg_ref process, int64_t slot_ns);

	EEG_LIST(struct eeg_process_cells) processes; /* these three by row */
	EEG_LIST(int64_t) stack_ids;
	EEG_LIST(char *) texts;
	struct eeg_map given_stacks;
	EEG_LIST(eeg_ref) new_stacks;
	EEG_LIST(struct eeg_conversation_total) totals;
	struct eeg_map total_indexes;
	struct eeg_map total_of_channel;
	struct eeg_args args;
	FILE *args_out;
	char *args_text;
	size_t args_size;
};

/* How much of a process the fleet has. */
struct eeg_shipment {
	uint64_t lost_events;
	uint64_t missed_blocks;
	bool is_merged;
	bool is_complete;
};

/* Its id is the same in every trace that holds it. */
const struct eeg_process_cells *eeg_process_cells(struct eeg_tabulator *table,
						  eeg_ref process);

/* Likewise. The stack is then among the new ones, unless it has been given. */
int64_t eeg_stack_id(struct eeg_tabulator *table, eeg_ref stack);

/* A row of the strings, as valid UTF-8. */
const char *eeg_table_text(struct eeg_tabulator *table, eeg_ref string);

/* Give every event to the first. Of two rows from one place, the later version
 * stands. */
void eeg_total_event(struct eeg_tabulator *table,
		     const struct eeg_event *event);
void eeg_tabulate_event(struct eeg_tabulator *table,
			const struct eeg_event *event,
			struct eeg_record_place place, int version);
void eeg_tabulate_fold(struct eeg_tabulator *table,
		       const struct eeg_fold *fold);
void eeg_tabulate_tags(struct eeg_tabulator *table, eeg_ref process);
void eeg_tabulate_process(struct eeg_tabulator *table, eeg_ref process,
			  struct eeg_shipment shipment);
/* These give what is new since they were last called. */
void eeg_tabulate_stacks(struct eeg_tabulator *table);
void eeg_tabulate_connections(struct eeg_tabulator *table);

void eeg_tabulate_requests(struct eeg_tabulator *table,
			   const struct eeg_selection *selection,
			   struct eeg_tree_sampling sampling);

/* Gives the wanted tables of a whole trace, but for the stacks that it leaves
 * new. Stops once *has_failed is set. */
void eeg_tabulate(struct eeg_tabulator *table,
		  const struct eeg_selection *selection,
		  struct eeg_tree_sampling sampling, const bool *has_failed);

/* For when the trace's rows are made afresh. It also forgets closed
 * connections, and those of processes that `live` lacks. */
void eeg_tabulator_renew(struct eeg_tabulator *table,
			 const struct eeg_map *live);
void eeg_tabulator_free(struct eeg_tabulator *table);

/* Its functions from the innermost, as "a < b < c". The caller frees it. */
char *eeg_functions_of(const struct eeg_trace *trace, eeg_ref stack);

#define EEG_TEXT(value)         \
	{                       \
		.text = (value) \
	}
#define EEG_NUMBER(value)                  \
	{                                  \
		.number = (int64_t)(value) \
	}
#define EEG_NUMBER_IF(present, value)                       \
	{                                                   \
		.number = (present) ? (int64_t)(value) : 0, \
		.is_null = !(present)                       \
	}
#define eeg_give_row(table, sheet, ...)                        \
	(table)->take_row((table)->context, EEG_SHEET_##sheet, \
			  (const struct eeg_cell[]){ __VA_ARGS__ })

#endif
