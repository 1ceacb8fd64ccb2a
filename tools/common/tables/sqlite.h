/* SPDX-License-Identifier: Apache-2.0 */
/* The tables in SQLite. Each function leaves its error in the database. */
#ifndef EEG_TOOLS_COMMON_TABLES_SQLITE_H
#define EEG_TOOLS_COMMON_TABLES_SQLITE_H

#include <sqlite3.h>

#include "tools/common/tables/rows.h"

/* The table that holds a sheet's rows, which for events lies under a view. */
const char *eeg_sqlite_table(enum eeg_sheet_id sheet);

bool eeg_sqlite_create(sqlite3 *database);

/* `wanted` is as for a tabulator. */
bool eeg_sqlite_fill(sqlite3 *database, unsigned wanted,
		     struct eeg_trace *trace,
		     const struct eeg_selection *selection,
		     struct eeg_tree_sampling sampling);

#endif
