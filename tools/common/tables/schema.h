/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The tables that SQL and CSV show, on one machine and across a fleet. Scripts
 * rely on these names: add, never rename. eeg-query(1) describes each column.
 */
#ifndef EEG_TOOLS_COMMON_TABLES_SCHEMA_H
#define EEG_TOOLS_COMMON_TABLES_SCHEMA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EEG_COLUMNS_MAX 32

enum eeg_column_type {
	EEG_COLUMN_FLAG =
		1, /* for numbers, the value is their bytes in the fleet */
	EEG_COLUMN_SMALL = 4,
	EEG_COLUMN_NUMBER = 8,
	EEG_COLUMN_TEXT,
};

enum eeg_engine {
	EEG_IN_SQLITE = 1,
	EEG_IN_FLEET = 2,
	EEG_IN_BOTH = 3,
};

struct eeg_column {
	const char *name;
	enum eeg_column_type type;
	enum eeg_engine engines;
};

struct eeg_sheet {
	const char *name;
	enum eeg_engine engines;
	const char *key; /* in the fleet, rows with one key are one row, */
	const char *
		version; /* and the one with most of this stands; may be NULL */
	struct eeg_column columns[EEG_COLUMNS_MAX]; /* ended by a blank one */
};

enum eeg_sheet_id {
	EEG_SHEET_stacks,
	EEG_SHEET_events,
	EEG_SHEET_links,
	EEG_SHEET_requests,
	EEG_SHEET_folded,
	EEG_SHEET_connections,
	EEG_SHEET_tags,
	EEG_SHEET_hosts,
	EEG_SHEET_lacks,
	/* Last, since the fleet takes these two as word that the rest has come.
	 */
	EEG_SHEET_progress,
	EEG_SHEET_processes,
	EEG_SHEETS,
};

extern const struct eeg_sheet eeg_sheets[EEG_SHEETS];

/* Text is valid UTF-8. */
struct eeg_cell {
	const char *text;
	int64_t number;
	bool is_null;
};

#define eeg_for_each_column(column, sheet, engine)                             \
	for (const struct eeg_column *column = (sheet)->columns; column->name; \
	     column++)                                                         \
		if (column->engines & (engine))

#endif
