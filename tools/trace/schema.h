/* SPDX-License-Identifier: Apache-2.0 */
/* Which fields of the tables refer to other rows. */
#ifndef EEG_TOOLS_TRACE_SCHEMA_H
#define EEG_TOOLS_TRACE_SCHEMA_H

#include "tools/trace/trace.h"

struct eeg_reference {
	enum eeg_table_id table;
	unsigned field;
	enum eeg_table_id target; /* an earlier table, or earlier in this one */
};

extern const struct eeg_reference eeg_references[];
extern const size_t eeg_reference_count;

/* Rows in a table, or strings. */
size_t eeg_table_size(struct eeg_trace *trace, enum eeg_table_id id);

/* Blanks references that lead nowhere or in circles. Returns how many. */
size_t eeg_repair_references(struct eeg_trace *trace);

#endif
