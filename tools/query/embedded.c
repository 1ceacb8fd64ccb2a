/* SPDX-License-Identifier: Apache-2.0 */
/* A query over one trace, on SQLite. Only the tables that it reads are filled.
 */
#include <string.h>

#include "tools/common/tables/sqlite.h"
#include "tools/query/engines.h"

struct sample {
	EEG_LIST(double) values;
	double percent;
	bool has_fractions;
};

static void add_value(sqlite3_context *context, int count,
		      sqlite3_value **arguments)
{
	struct sample *sample =
		sqlite3_aggregate_context(context, sizeof(*sample));
	int type = sqlite3_value_numeric_type(arguments[0]);

	if (!sample || type == SQLITE_NULL)
		return;
	sample->percent = count > 1 ?
				  sqlite3_value_double(arguments[1]) :
				  (double)(intptr_t)sqlite3_user_data(context);
	if (!(sample->percent >= 0 && sample->percent <= 100) ||
	    (type != SQLITE_INTEGER && type != SQLITE_FLOAT)) {
		sqlite3_result_error(context,
				     "a percentile takes numbers, and a "
				     "percent from 0 to 100",
				     -1);
		return;
	}
	sample->has_fractions |= type == SQLITE_FLOAT;
	eeg_list_add(&sample->values, sqlite3_value_double(arguments[0]));
}

static int compare_values(const void *left, const void *right)
{
	return EEG_ORDER(*(const double *)left, *(const double *)right);
}

/* The smallest value that so many percent do not exceed, as in the reports. */
static void give_percentile(sqlite3_context *context)
{
	struct sample *sample = sqlite3_aggregate_context(context, 0);
	double rank, value;
	size_t index;

	if (!sample || !sample->values.count)
		return;
	eeg_list_sort(&sample->values, compare_values);
	rank = sample->percent * (double)sample->values.count / 100;
	index = (size_t)rank;
	index -= index && (double)index >= rank;
	value = sample->values.items[EEG_MIN(index, sample->values.count - 1)];
	if (sample->has_fractions || value >= 0x1p63)
		sqlite3_result_double(context, value);
	else
		sqlite3_result_int64(context, (int64_t)value);
	eeg_list_free(&sample->values);
}

/* These two have ClickHouse's names, so that one query serves both. */
static void divide(sqlite3_context *context, int count,
		   sqlite3_value **arguments)
{
	int64_t divisor = sqlite3_value_int64(arguments[count - 1]);

	if (divisor > 0)
		sqlite3_result_int64(
			context, sqlite3_value_int64(arguments[0]) / divisor);
	else
		sqlite3_result_error(context, "intDiv takes a positive divisor",
				     -1);
}

static void greatest(sqlite3_context *context, int count,
		     sqlite3_value **arguments)
{
	sqlite3_result_int64(
		context, EEG_MAX(sqlite3_value_int64(arguments[0]),
				 sqlite3_value_int64(arguments[count - 1])));
}

static void add_functions(sqlite3 *database)
{
	static const struct {
		const char *name;
		intptr_t percent;
	} shorthands[] = { { "median", 50 },
			   { "p50", 50 },
			   { "p90", 90 },
			   { "p95", 95 },
			   { "p99", 99 } };
	int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC;

	sqlite3_create_function(database, "intDiv", 2, flags, NULL, divide,
				NULL, NULL);
	sqlite3_create_function(database, "greatest", 2, flags, NULL, greatest,
				NULL, NULL);
	sqlite3_create_function(database, "percentile", 2, flags, NULL, NULL,
				add_value, give_percentile);
	for (size_t i = 0; i < EEG_COUNT_OF(shorthands); i++)
		sqlite3_create_function(database, shorthands[i].name, 1, flags,
					(void *)shorthands[i].percent, NULL,
					add_value, give_percentile);
}

static int note_use(void *context, int action, const char *table,
		    const char *column, const char *schema, const char *view)
{
	unsigned *wanted = context;
	bool writes = action == SQLITE_INSERT || action == SQLITE_UPDATE ||
		      action == SQLITE_DELETE;

	(void)schema;
	for (int id = 0;
	     table && (action == SQLITE_READ || writes) && id < EEG_SHEETS;
	     id++)
		if (!strcasecmp(table, eeg_sqlite_table(id)) ||
		    !strcasecmp(table, eeg_sheets[id].name))
			*wanted |= EEG_WANTS(id);
	/* The view over the rows reads every column, whichever are asked of it.
	 */
	if (action == SQLITE_READ && column && !strcmp(column, "args") &&
	    !(view && !strcmp(view, "events")))
		*wanted |= EEG_WANTS_ARGS;
	if (action == SQLITE_READ && column && eeg_has_prefix(column, "cause_"))
		*wanted |= EEG_WANTS_CAUSES;
	/* A cause's stack may be that of no event. */
	if (action == SQLITE_READ && column &&
	    !strcmp(column, "cause_stack_id"))
		*wanted |= EEG_WANTS(EEG_SHEET_stacks);
	return SQLITE_OK;
}

static bool put_rows(struct eeg_results *results, sqlite3_stmt *statement)
{
	int columns = sqlite3_column_count(statement),
	    state = sqlite3_step(statement);

	if (state != SQLITE_ROW && state != SQLITE_DONE)
		return false;
	for (int column = 0; column < columns; column++)
		eeg_add_column(results, sqlite3_column_name(statement, column));
	for (; state == SQLITE_ROW && !ferror(stdout);
	     state = sqlite3_step(statement)) {
		for (int column = 0; column < columns; column++) {
			int type = sqlite3_column_type(statement, column);

			eeg_add_cell(
				results,
				(const char *)sqlite3_column_text(statement,
								  column),
				type == SQLITE_INTEGER || type == SQLITE_FLOAT);
		}
	}
	eeg_end_results(results);
	return state == SQLITE_ROW || state == SQLITE_DONE;
}

static bool warn_of(sqlite3 *database)
{
	bool is_unknown = !strncmp(sqlite3_errmsg(database), "no such",
				   strlen("no such"));

	eeg_warn("%s%s", sqlite3_errmsg(database),
		 is_unknown ? " (--list shows the tables and named queries)" :
			      "");
	return false;
}

bool eeg_query_trace(struct eeg_results *results, const char *sql,
		     struct eeg_trace *trace, const struct eeg_command *command)
{
	sqlite3 *database = NULL;
	unsigned filled = 0;
	/* With no name, it goes to a temporary file when it outgrows its cache.
	 */
	bool done =
		(!sqlite3_open("", &database) && eeg_sqlite_create(database)) ||
		warn_of(database);

	if (done)
		add_functions(database);
	while (done && *sql) {
		sqlite3_stmt *statement = NULL;
		unsigned wanted = 0;

		sqlite3_set_authorizer(database, note_use, &wanted);
		done = !sqlite3_prepare_v2(database, sql, -1, &statement,
					   &sql) ||
		       warn_of(database);
		sqlite3_set_authorizer(database, NULL, NULL);
		wanted = (wanted |
			  (sql[strspn(sql, " \t\r\n;")] ? EEG_WANTS_COLUMNS :
							  0)) &
			 ~filled;
		filled |= wanted & ~EEG_WANTS_COLUMNS;
		if (done && (wanted & ~EEG_WANTS_COLUMNS))
			done = eeg_sqlite_fill(database, wanted, trace,
					       &command->selection,
					       command->sampling) ||
			       eeg_warn_of_error(trace);
		done = done && (!statement || put_rows(results, statement) ||
				warn_of(database));
		sqlite3_finalize(statement);
	}
	sqlite3_close(database);
	return done;
}
