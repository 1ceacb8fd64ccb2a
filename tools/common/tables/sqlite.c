/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/common/tables/sqlite.h"

/* A stack is stored once, and fetched only by a query that names it. */
static const char finishing[] =
	"CREATE VIEW events AS SELECT *,"
	" coalesce((SELECT function FROM stacks WHERE stacks.stack_id = "
	"event_rows.stack_id), '') AS function,"
	" coalesce((SELECT stack FROM stacks WHERE stacks.stack_id = "
	"event_rows.stack_id), '[]') AS stack"
	" FROM event_rows;"
	"ALTER TABLE links ADD COLUMN from_id INTEGER AS (\"from\");"
	"ALTER TABLE links ADD COLUMN to_id INTEGER AS (\"to\");";

struct filler {
	sqlite3_stmt *inserts[EEG_SHEETS];
	bool has_failed;
};

const char *eeg_sqlite_table(enum eeg_sheet_id sheet)
{
	return sheet == EEG_SHEET_events ? "event_rows" :
					   eeg_sheets[sheet].name;
}

static bool has_number(enum eeg_sheet_id sheet)
{
	return sheet == EEG_SHEET_events || sheet == EEG_SHEET_stacks ||
	       sheet == EEG_SHEET_requests;
}

static char *statement_for(enum eeg_sheet_id id, bool creates)
{
	const struct eeg_sheet *sheet = &eeg_sheets[id];
	size_t size;
	char *sql;
	FILE *out = eeg_open_text(&sql, &size);

	fprintf(out,
		creates ? "CREATE TABLE %s (" :
			  "INSERT OR IGNORE INTO %s VALUES (",
		eeg_sqlite_table(id));
	eeg_for_each_column(column, sheet, EEG_IN_SQLITE) {
		fputs(column > sheet->columns ? ", " : "", out);
		if (creates)
			fprintf(out, "\"%s\" %s%s", column->name,
				column->type == EEG_COLUMN_TEXT ? "TEXT" :
								  "INTEGER",
				column == sheet->columns && has_number(id) ?
					" PRIMARY KEY" :
					"");
		else
			fputc('?', out);
	}
	fputc(')', out);
	fclose(out);
	return sql;
}

bool eeg_sqlite_create(sqlite3 *database)
{
	bool done =
		!sqlite3_exec(database,
			      "PRAGMA journal_mode = OFF; PRAGMA synchronous = "
			      "OFF; PRAGMA cache_size = -65536",
			      NULL, NULL, NULL);

	for (int id = 0; done && id < EEG_SHEETS; id++) {
		char *sql = statement_for(id, true);

		done = !(eeg_sheets[id].engines & EEG_IN_SQLITE) ||
		       !sqlite3_exec(database, sql, NULL, NULL, NULL);
		free(sql);
	}
	return done && !sqlite3_exec(database, finishing, NULL, NULL, NULL);
}

static void insert(void *context, enum eeg_sheet_id id,
		   const struct eeg_cell *cells)
{
	struct filler *filler = context;
	sqlite3_stmt *statement = filler->inserts[id];
	int place = 0;

	if (filler->has_failed)
		return;
	eeg_for_each_column(column, &eeg_sheets[id], EEG_IN_SQLITE) {
		const struct eeg_cell *cell =
			&cells[column - eeg_sheets[id].columns];

		if (cell->is_null)
			sqlite3_bind_null(statement, ++place);
		else if (cell->text)
			sqlite3_bind_text(statement, ++place, cell->text, -1,
					  SQLITE_STATIC);
		else
			sqlite3_bind_int64(statement, ++place, cell->number);
	}
	filler->has_failed = sqlite3_step(statement) != SQLITE_DONE;
	sqlite3_reset(statement);
}

bool eeg_sqlite_fill(sqlite3 *database, unsigned wanted,
		     struct eeg_trace *trace,
		     const struct eeg_selection *selection,
		     struct eeg_tree_sampling sampling)
{
	struct filler filler = { .has_failed = sqlite3_exec(database,
							    "SAVEPOINT filling",
							    NULL, NULL, NULL) };
	struct eeg_tabulator table = { .trace = trace,
				       .wanted = wanted,
				       .take_row = insert,
				       .context = &filler };

	for (int id = 0; id < EEG_SHEETS && !filler.has_failed; id++) {
		char *sql = statement_for(id, false);

		filler.has_failed =
			(eeg_sheets[id].engines & EEG_IN_SQLITE) &&
			sqlite3_prepare_v2(database, sql, -1,
					   &filler.inserts[id], NULL);
		free(sql);
	}
	eeg_tabulate(&table, selection, sampling, &filler.has_failed);
	if (filler.has_failed)
		eeg_fail(trace, "cannot fill the tables: %s (set TMPDIR)",
			 sqlite3_errmsg(database));
	for (int id = 0; id < EEG_SHEETS; id++)
		sqlite3_finalize(filler.inserts[id]);
	eeg_tabulator_free(&table);
	return !filler.has_failed &&
	       (!sqlite3_exec(database, "RELEASE filling", NULL, NULL, NULL) ||
		eeg_fail(trace, "cannot fill the tables: %s (set TMPDIR)",
			 sqlite3_errmsg(database)));
}
