/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The fleet's tables on one server, or with ON CLUSTER on all. For each sheet,
 * NAME_raw takes rows, and may hold one twice for a while; NAME shows each
 * once. In a cluster those two are Distributed, over NAME_shard and the view
 * NAME_shard_once. Any step can be repeated, and adds to older tables what they
 * lack.
 */
#include "tools/ship/creation.h"

#include <inttypes.h>
#include <string.h>

/* Rows expire by when they came, so that an old trace can still be loaded. */
#define ARRIVAL "shipped DateTime MATERIALIZED now()"

struct maker {
	const struct eeg_blueprint *plan;
	const char *database;
	char *everywhere; /* "" or ON CLUSTER */
	char *known;	  /* "\nTABLE.COLUMN\n" of each that was there */
};

#define RUN(maker, ...)                                         \
	eeg_run_sql((maker)->plan->shipper, (maker)->plan->url, \
		    eeg_format(__VA_ARGS__))

static const char *type_of(const struct eeg_sheet *sheet,
			   const struct eeg_column *column)
{
	bool is_unsigned =
		!strcmp(column->name, sheet->version ? sheet->version : "") ||
		!strcmp(column->name, "stream");

	switch (column->type) {
	case EEG_COLUMN_TEXT:
		return "String";
	case EEG_COLUMN_FLAG:
		return "UInt8";
	case EEG_COLUMN_SMALL:
		return is_unsigned ? "UInt32" : "Int32";
	default:
		return is_unsigned ? "UInt64" : "Int64";
	}
}

static char *columns_of(const struct eeg_sheet *sheet)
{
	const char *before = "";
	size_t size;
	char *text;
	FILE *out = eeg_open_text(&text, &size);

	eeg_for_each_column(column, sheet, EEG_IN_FLEET) {
		fprintf(out, "%s`%s` %s", before, column->name,
			type_of(sheet, column));
		before = ", ";
	}
	fclose(out);
	return text;
}

/* With "" for the column, whether the table was there. */
static bool had(const struct maker *maker, const struct eeg_sheet *sheet,
		const char *suffix, const char *column)
{
	char *line = eeg_format("\n%s%s.%s%s", sheet->name, suffix, column,
				*column ? "\n" : "");
	bool found = strstr(maker->known, line);

	free(line);
	return found;
}

static void add_columns(const struct maker *maker,
			const struct eeg_sheet *sheet, const char *suffix)
{
	eeg_for_each_column(column, sheet, EEG_IN_FLEET)
		if (had(maker, sheet, suffix, "") &&
		    !had(maker, sheet, suffix, column->name))
			RUN(maker,
			    "ALTER TABLE `%s`.%s%s%s ADD COLUMN %s`%s` %s",
			    maker->database, sheet->name, suffix,
			    maker->everywhere,
			    maker->plan->shipper->is_current ?
				    "IF NOT EXISTS " :
				    "",
			    column->name, type_of(sheet, column));
}

static bool is_timed(const struct eeg_sheet *sheet)
{
	return sheet == &eeg_sheets[EEG_SHEET_events] ||
	       sheet == &eeg_sheets[EEG_SHEET_requests];
}

/* A stack is sent once, so it stays. What a running shipper renews outlasts the
 * events that refer to it. 0 is never. */
static int64_t lifetime_s(const struct maker *maker,
			  const struct eeg_sheet *sheet)
{
	const struct eeg_shipper *shipper = maker->plan->shipper;

	if (!shipper->is_current || !shipper->keep_s ||
	    sheet == &eeg_sheets[EEG_SHEET_stacks])
		return 0;
	return shipper->keep_s + (is_timed(sheet) ? 0 : 2 * EEG_RENEWAL_S);
}

static void create_storage(const struct maker *maker,
			   const struct eeg_sheet *sheet, const char *suffix,
			   const char *columns)
{
	const char *version = sheet->version ? sheet->version : "";
	int64_t seconds = lifetime_s(maker, sheet);
	char *engine = maker->plan->replicates ?
			       eeg_format("ReplicatedReplacingMergeTree('/"
					  "clickhouse/tables/{shard}/%s/%s', "
					  "'{replica}'%s%s)",
					  maker->database, sheet->name,
					  *version ? ", " : "", version) :
			       eeg_format("ReplacingMergeTree(%s)", version),
	     *expiry = eeg_format_if(seconds,
				     " TTL shipped + toIntervalSecond(%" PRId64
				     ") SETTINGS ttl_only_drop_parts = %d",
				     seconds, is_timed(sheet));

	RUN(maker,
	    "CREATE TABLE IF NOT EXISTS `%s`.%s%s%s (%s%s) ENGINE = %s%s ORDER "
	    "BY (%s)%s",
	    maker->database, sheet->name, suffix, maker->everywhere, columns,
	    seconds ? ", " ARRIVAL : "", engine,
	    is_timed(sheet) ?
		    " PARTITION BY toYYYYMMDD(toDateTime(intDiv(wall_ns, "
		    "1000000000), 'UTC'))" :
		    "",
	    sheet->key, expiry);
	add_columns(maker, sheet, suffix);
	free(engine);
	free(expiry);
}

static void create_view(const struct maker *maker,
			const struct eeg_sheet *sheet, const char *suffix,
			const char *storage)
{
	bool is_outdated = false;

	eeg_for_each_column(column, sheet, EEG_IN_FLEET)
		is_outdated |= had(maker, sheet, suffix, "") &&
			       !had(maker, sheet, suffix, column->name);
	if (is_outdated)
		RUN(maker, "DROP TABLE IF EXISTS `%s`.%s%s%s", maker->database,
		    sheet->name, suffix, maker->everywhere);
	RUN(maker,
	    "CREATE VIEW IF NOT EXISTS `%s`.%s%s%s AS SELECT *%s FROM "
	    "`%s`.%s%s FINAL",
	    maker->database, sheet->name, suffix, maker->everywhere,
	    sheet == &eeg_sheets[EEG_SHEET_events] ?
		    ", wall_ns + 0 AS ts, host_dur + 0 AS dur" :
		    "",
	    maker->database, sheet->name, storage);
}

static void create_sheet(const struct maker *maker,
			 const struct eeg_sheet *sheet)
{
	const char *cluster = maker->plan->cluster, *database = maker->database,
		   *name = sheet->name, *storage = cluster ? "_shard" : "_raw";
	char *columns = columns_of(sheet);

	create_storage(maker, sheet, storage, columns);
	create_view(maker, sheet, cluster ? "_shard_once" : "", storage);
	if (cluster) {
		RUN(maker,
		    "CREATE TABLE IF NOT EXISTS `%s`.%s%s (%s%s) ENGINE = "
		    "Distributed(`%s`, `%s`, %s_shard_once)",
		    database, name, maker->everywhere, columns,
		    sheet == &eeg_sheets[EEG_SHEET_events] ?
			    ", ts Int64, dur Int64" :
			    "",
		    cluster, database, name);
		add_columns(maker, sheet, "");
		/* By the key's first part, so that a row sent twice meets its
		 * twin. */
		RUN(maker,
		    "CREATE TABLE IF NOT EXISTS `%s`.%s_raw%s (%s) ENGINE = "
		    "Distributed(`%s`, `%s`, %s_shard, intHash64(%.*s))",
		    database, name, maker->everywhere, columns, cluster,
		    database, name, (int)strcspn(sheet->key, ","), sheet->key);
		add_columns(maker, sheet, "_raw");
	}
	free(columns);
}

static void change_expiry(const struct maker *maker,
			  const struct eeg_sheet *sheet)
{
	const char *suffix = maker->plan->cluster ? "_shard" : "_raw";
	int64_t seconds = lifetime_s(maker, sheet);
	char *table = eeg_format("`%s`.%s%s%s", maker->database, sheet->name,
				 suffix, maker->everywhere);
	const char *present =
		RUN(maker,
		    "SELECT extract(engine_full, ' TTL .*[(]([0-9]+)') FROM "
		    "system.tables WHERE database = '%s' AND name = '%s%s' "
		    "FORMAT TabSeparated",
		    maker->database, sheet->name, suffix);
	bool differs = present && strtoll(present, NULL, 10) != seconds;

	if (differs && seconds) {
		RUN(maker, "ALTER TABLE %s ADD COLUMN IF NOT EXISTS " ARRIVAL,
		    table);
		/* Or the rows that were there would always have just come. */
		if (!had(maker, sheet, suffix, "shipped"))
			RUN(maker, "ALTER TABLE %s MATERIALIZE COLUMN shipped",
			    table);
		RUN(maker,
		    "ALTER TABLE %s MODIFY TTL shipped + "
		    "toIntervalSecond(%" PRId64 ")",
		    table, seconds);
	} else if (differs) {
		RUN(maker, "ALTER TABLE %s REMOVE TTL", table);
	}
	free(table);
}

void eeg_build_tables(const struct eeg_blueprint *plan)
{
	struct maker maker = { plan, plan->shipper->server.database,
			       eeg_format_if(plan->is_broadcast,
					     " ON CLUSTER `%s`", plan->cluster),
			       NULL };
	const char *known =
		RUN(&maker,
		    "SELECT concat(table, '.', name) FROM system.columns WHERE "
		    "database = '%s' FORMAT TabSeparated",
		    maker.database);

	maker.known = eeg_format("\n%s", known ? known : "");
	RUN(&maker, "CREATE DATABASE IF NOT EXISTS `%s`%s", maker.database,
	    maker.everywhere);
	if (plan->replicates)
		RUN(&maker,
		    "CREATE TABLE IF NOT EXISTS `%s`.replicas%s AS "
		    "system.replicas ENGINE = Distributed(`%s`, system, "
		    "replicas)",
		    maker.database, maker.everywhere, plan->cluster);
	for (int id = 0; id < EEG_SHEETS; id++)
		if ((eeg_sheets[id].engines & EEG_IN_FLEET) &&
		    id != EEG_NEWEST_SHEET)
			create_sheet(&maker, &eeg_sheets[id]);
	create_sheet(&maker, &eeg_sheets[EEG_NEWEST_SHEET]);
	for (int id = 0; plan->shipper->changes_expiry && id < EEG_SHEETS; id++)
		if (had(&maker, &eeg_sheets[id], "", ""))
			change_expiry(&maker, &eeg_sheets[id]);
	free(maker.everywhere);
	free(maker.known);
}
