/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The fleet's tables. For each sheet, NAME_raw takes rows, and may hold one
 * twice for a while; NAME shows each once. In a cluster those two are
 * Distributed, over NAME_shard and the view NAME_shard_once.
 */
#include <string.h>

#include "tools/ship/shipper.h"

struct creator {
	struct eeg_shipper *shipper;
	const char *url;
	const char *database;
	const char *cluster; /* NULL on a lone server */
};

/* Takes over the SQL. */
static char *run(const struct creator *creator, char *sql)
{
	char *answer =
		eeg_insist(creator->shipper,
			   (struct eeg_clickhouse_call){
				   .sql = sql,
				   .url = creator->url,
				   .settings = "&skip_unavailable_shards=0" });

	free(sql);
	return answer;
}

static char *columns_of(const struct eeg_sheet *sheet)
{
	const char *before = "";
	size_t size;
	char *text;
	FILE *out = eeg_open_text(&text, &size);

	eeg_for_each_column(column, sheet, EEG_IN_FLEET) {
		bool is_unsigned =
			column->type == EEG_COLUMN_FLAG ||
			!strcmp(column->name,
				sheet->version ? sheet->version : "") ||
			!strcmp(column->name, "stream");

		if (column->type == EEG_COLUMN_TEXT)
			fprintf(out, "%s`%s` String", before, column->name);
		else
			fprintf(out, "%s`%s` %sInt%d", before, column->name,
				is_unsigned ? "U" : "", 8 * column->type);
		before = ", ";
	}
	fclose(out);
	return text;
}

static void create_sheet(const struct creator *creator,
			 const struct eeg_sheet *sheet)
{
	bool is_events = sheet == &eeg_sheets[EEG_SHEET_events];
	const char *database = creator->database, *name = sheet->name,
		   *rows = creator->cluster ? "_shard" : "_raw";
	char *columns = columns_of(sheet);

	run(creator,
	    eeg_format("CREATE TABLE IF NOT EXISTS `%s`.%s%s (%s) ENGINE = "
		       "ReplacingMergeTree(%s) %s ORDER BY (%s)",
		       database, name, rows, columns,
		       sheet->version ? sheet->version : "",
		       is_events ? "PARTITION BY "
				   "toYYYYMMDD(toDateTime(intDiv(wall_ns, "
				   "1000000000), 'UTC'))" :
				   "",
		       sheet->key));
	run(creator,
	    eeg_format("CREATE VIEW IF NOT EXISTS `%s`.%s%s AS SELECT *%s FROM "
		       "`%s`.%s%s FINAL",
		       database, name, creator->cluster ? "_shard_once" : "",
		       is_events ? ", wall_ns + 0 AS ts, host_dur + 0 AS dur" :
				   "",
		       database, name, rows));
	if (creator->cluster) {
		run(creator,
		    eeg_format(
			    "CREATE TABLE IF NOT EXISTS `%s`.%s (%s%s) ENGINE "
			    "= Distributed(`%s`, `%s`, %s_shard_once)",
			    database, name, columns,
			    is_events ? ", ts Int64, dur Int64" : "",
			    creator->cluster, database, name));
		/* By the key's first part, so that a row sent twice meets its
		 * twin. */
		run(creator,
		    eeg_format("CREATE TABLE IF NOT EXISTS `%s`.%s_raw (%s) "
			       "ENGINE = Distributed(`%s`, `%s`, %s_shard, "
			       "intHash64(%.*s))",
			       database, name, columns, creator->cluster,
			       database, name, (int)strcspn(sheet->key, ","),
			       sheet->key));
	}
	free(columns);
}

static void create_all(const struct creator *creator)
{
	run(creator, eeg_format("CREATE DATABASE IF NOT EXISTS `%s`",
				creator->database));
	for (int id = 0; id < EEG_SHEETS; id++)
		if (eeg_sheets[id].engines & EEG_IN_FLEET)
			create_sheet(creator, &eeg_sheets[id]);
}

/* The caller frees it. NULL if there is none. */
static char *find_cluster(const struct creator *creator)
{
	struct eeg_shipper *shipper = creator->shipper;
	const char *wanted = shipper->cluster ? shipper->cluster : "eeg";
	const char *answer =
		run(creator, eeg_format("SELECT count() FROM system.clusters "
					"WHERE cluster = '%s'",
					wanted));

	if (answer && *answer != '0')
		return eeg_format("%s", wanted);
	if (answer && shipper->cluster) {
		eeg_warn("--cluster %s: %s knows no such cluster", wanted,
			 shipper->server.url);
		shipper->has_failed = true;
	}
	return NULL;
}

/* Without ZooKeeper no statement runs on other servers, so each is asked at the
 * address in its macro eeg_url or eeg_tls_url. */
static void create_elsewhere(const struct creator *creator)
{
	bool needs_tls = !strncasecmp(creator->shipper->server.url, "https",
				      strlen("https"));
	const char *answer = run(
		creator,
		eeg_format(
			"SELECT substitution FROM cluster('%s', system.macros) "
			"WHERE macro = '%s' FORMAT TabSeparated",
			creator->cluster,
			needs_tls ? "eeg_tls_url" : "eeg_url"));
	char *urls = eeg_format("%s", answer ? answer : "");

	for (char *rest = urls; *rest;) {
		struct creator other = *creator;

		other.url = eeg_next_tsv_field(&rest);
		if (other.url && eeg_is_url(other.url) &&
		    (!needs_tls ||
		     !strncasecmp(other.url, "https", strlen("https"))))
			create_all(&other);
	}
	free(urls);
}

/* The last table to be made stands for all. */
static bool is_everywhere(const struct creator *creator)
{
	const char *answer =
		run(creator,
		    eeg_format("SELECT count() >= (SELECT uniqExact(shard_num) "
			       "FROM system.clusters WHERE cluster = '%s')"
			       " FROM cluster('%s', system.tables) WHERE "
			       "database = '%s' AND name = 'processes_raw'",
			       creator->cluster, creator->cluster,
			       creator->database));

	return answer && *answer == '1';
}

bool eeg_create_tables(struct eeg_shipper *shipper, bool only_here)
{
	struct creator creator = { shipper, NULL, shipper->server.database,
				   NULL };
	char *cluster = find_cluster(&creator);
	const char *answer =
		run(&creator,
		    eeg_format("SELECT count() FROM system.tables WHERE "
			       "database = '%s' AND name = 'processes_raw'",
			       creator.database));

	creator.cluster = cluster;
	if (answer && *answer == '0')
		create_all(&creator);
	if (cluster && !only_here && !is_everywhere(&creator)) {
		create_elsewhere(&creator);
		if (!is_everywhere(&creator) && !shipper->has_failed) {
			eeg_warn("other servers of the cluster %s lack the "
				 "tables; run eeg-ship --create with each "
				 "one's URL",
				 cluster);
			shipper->has_failed = true;
		}
	}
	free(cluster);
	return !shipper->has_failed;
}
