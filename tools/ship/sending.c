/* SPDX-License-Identifier: Apache-2.0 */
/* Batches in ClickHouse's RowBinary, in which text is only ever data. */
#include <endian.h>
#include <inttypes.h>
#include <string.h>

#include "tools/base/proc.h"
#include "tools/ship/shipper.h"

#define BATCH_BYTES (16 << 20)
#define FIRST_PAUSE_US 100000
#define LONGEST_PAUSE_US 2000000
#define IDS_PER_QUERY 2000
/* Or a server would answer before the other shards had the rows. */
#define WHEN_STORED "&insert_distributed_sync=1"
/* The server makes one part of many hosts' small inserts, and then answers. */
#define POOLED "&async_insert=1&wait_for_async_insert=1"

volatile sig_atomic_t eeg_is_stopping, eeg_is_finishing;

char *eeg_insist(struct eeg_shipper *shipper, struct eeg_clickhouse_call call)
{
	int64_t began_ns = (int64_t)eeg_now_ns();
	char *answer = NULL;
	bool was_away = false;

	call.patience_s = EEG_PATIENCE_S;
	for (unsigned pause_us = FIRST_PAUSE_US;
	     !shipper->has_failed &&
	     !(answer = eeg_ask_clickhouse(&shipper->server, call));
	     pause_us = EEG_MIN(2 * pause_us, LONGEST_PAUSE_US)) {
		shipper->has_failed =
			eeg_is_stopping || eeg_is_finishing ||
			!eeg_clickhouse_is_away(&shipper->server) ||
			(shipper->patience_ns >= 0 &&
			 (int64_t)eeg_now_ns() - began_ns >=
				 shipper->patience_ns);
		if (shipper->has_failed || !was_away)
			eeg_warn("%s%s", shipper->server.error,
				 shipper->has_failed ? "" : "; trying again");
		was_away = true;
		if (!shipper->has_failed)
			eeg_http_back_off(
				&shipper->server.http, pause_us * 1000LL,
				shipper->patience_ns < 0 ?
					INT64_MAX :
					began_ns + shipper->patience_ns);
	}
	if (answer && was_away)
		eeg_warn("the server is back");
	return answer;
}

char *eeg_run_sql(struct eeg_shipper *shipper, const char *url, char *sql)
{
	char *answer = eeg_insist(
		shipper, (struct eeg_clickhouse_call){
				 .sql = sql,
				 .url = url,
				 .settings = "&skip_unavailable_shards=0" });

	free(sql);
	return answer;
}

void eeg_batch_row(void *context, enum eeg_sheet_id id,
		   const struct eeg_cell *cells)
{
	struct eeg_shipper *shipper = context;
	eeg_bytes *batch = &shipper->batches[id];

	shipper->events += id == EEG_SHEET_events;
	eeg_for_each_column(column, &eeg_sheets[id], EEG_IN_FLEET) {
		const struct eeg_cell *cell =
			&cells[column - eeg_sheets[id].columns];
		size_t length = cell->text ? strlen(cell->text) : 0;
		uint64_t number = htole64((uint64_t)cell->number);
		uint8_t *out;

		eeg_list_reserve(batch, length + EEG_VARINT_MAX);
		out = batch->items + batch->count;
		if (cell->text)
			out = eeg_put_bytes(out, cell->text, length);
		else
			out = (uint8_t *)memcpy(out, &number, sizeof(number)) +
			      column->type;
		batch->count = (size_t)(out - batch->items);
	}
}

bool eeg_batch_is_full(const struct eeg_shipper *shipper)
{
	return shipper->batches[EEG_SHEET_events].count +
		       shipper->batches[EEG_SHEET_requests].count >=
	       BATCH_BYTES;
}

static void send_batch(struct eeg_shipper *shipper,
		       const struct eeg_sheet *sheet, eeg_bytes *rows)
{
	const char *before = "(";
	size_t size;
	char *sql;
	FILE *out = eeg_open_text(&sql, &size);

	fprintf(out, "INSERT INTO `%s`.%s_raw ", shipper->server.database,
		sheet->name);
	eeg_for_each_column(column, sheet, EEG_IN_FLEET) {
		fprintf(out, "%s`%s`", before, column->name);
		before = ", ";
	}
	fputs(") FORMAT RowBinary", out);
	fclose(out);
	eeg_insist(shipper, (struct eeg_clickhouse_call){
				    .sql = sql,
				    .settings = shipper->is_current ?
							WHEN_STORED POOLED :
							WHEN_STORED,
				    .rows = rows });
	rows->count = 0;
	free(sql);
}

void eeg_send_batches(struct eeg_shipper *shipper, enum eeg_sheet_id end)
{
	for (enum eeg_sheet_id id = 0; id < end; id++)
		if (shipper->batches[id].count)
			send_batch(shipper, &eeg_sheets[id],
				   &shipper->batches[id]);
}

/* Takes over the SQL, whose rows are two numbers. */
static void ask_pairs(struct eeg_shipper *shipper, char *sql,
		      struct eeg_map *map)
{
	char *rest = eeg_run_sql(shipper, NULL, sql);

	for (char *line; rest && (line = strsep(&rest, "\n")) && *line;) {
		uint64_t key = strtoull(line, &line, 10);

		eeg_map_put(map, key, strtoull(line, NULL, 10));
	}
}

void eeg_ask_holdings(struct eeg_shipper *shipper, const int64_t *ids,
		      size_t count, struct eeg_map *holdings)
{
	for (size_t first = 0; first < count; first += IDS_PER_QUERY) {
		size_t size;
		char *sql;
		FILE *out = eeg_open_text(&sql, &size);

		fprintf(out,
			"SELECT process_id, max(multiIf(merged, %d, complete, "
			"%d, "
			"%d)) FROM `%s`.processes_raw WHERE process_id IN (0",
			EEG_HOLDS_MERGED, EEG_HOLDS_ALL, EEG_HOLDS_PART,
			shipper->server.database);
		for (size_t i = first; i < count && i < first + IDS_PER_QUERY;
		     i++)
			fprintf(out, ", %" PRId64, ids[i]);
		fputs(") GROUP BY process_id FORMAT TabSeparated", out);
		fclose(out);
		ask_pairs(shipper, sql, holdings);
	}
}

void eeg_ask_progress(struct eeg_shipper *shipper, int64_t id,
		      struct eeg_map *positions)
{
	ask_pairs(shipper,
		  eeg_format("SELECT stream, max(position) FROM "
			     "`%s`.progress_raw WHERE process_id = %" PRId64
			     " GROUP BY stream FORMAT TabSeparated",
			     shipper->server.database, id),
		  positions);
}
