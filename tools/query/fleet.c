/* SPDX-License-Identifier: Apache-2.0 */
/* A query over the fleet, on ClickHouse. It gives the whole answer, or says
 * that it has not. */
#include <string.h>

#include "tools/query/engines.h"

#define READ_ONLY_CODE 164
#define UNKNOWN_DATABASE_CODE 81

/* A server's profile may choose otherwise, and then cuts answers short without
 * a word. */
static const char strict[] =
	"&skip_unavailable_shards=0&read_overflow_mode=throw&group_by_overflow_"
	"mode=throw&sort_overflow_mode=throw"
	"&result_overflow_mode=throw&timeout_overflow_mode=throw&set_overflow_"
	"mode=throw&join_overflow_mode=throw"
	"&transfer_overflow_mode=throw&distinct_overflow_mode=throw&readonly=2";

static const char laxities[] = "SELECT name FROM system.settings WHERE (name = "
			       "'skip_unavailable_shards' AND value != '0')"
			       " OR (name LIKE '%overflow_mode' AND value != "
			       "'throw') FORMAT TabSeparated";

static const char losses[] =
	"SELECT countIf(lost_events > 0 OR missed_blocks > 0) FROM "
	"processes_raw FINAL FORMAT TabSeparated";

static char *ask(struct eeg_clickhouse *server, const char *sql, bool may_set)
{
	char *settings = eeg_format(
		"&database=%s&default_format=TabSeparatedWithNamesAndTypes%s",
		server->database, may_set ? strict : "");
	char *answer = eeg_ask_clickhouse(
		server, (struct eeg_clickhouse_call){ .sql = sql,
						      .settings = settings });

	free(settings);
	return answer;
}

static bool is_numeric(const char *type)
{
	type += strncmp(type, "Nullable(", strlen("Nullable(")) ?
			0 :
			strlen("Nullable(");
	return !strncmp(type, "Int", 3) || !strncmp(type, "UInt", 4) ||
	       !strncmp(type, "Float", 5) || !strncmp(type, "Decimal", 7);
}

static void put_answer(struct eeg_results *results, char *rest)
{
	const char *end = rest + strcspn(rest, "\n");
	bool *are_numbers;

	while (rest < end) {
		const char *name = eeg_next_tsv_field(&rest);

		eeg_add_column(results, name ? name : "");
	}
	are_numbers = eeg_alloc(results->names.count, sizeof(bool));
	for (size_t column = 0; column < results->names.count; column++) {
		const char *type = eeg_next_tsv_field(&rest);

		are_numbers[column] = type && is_numeric(type);
	}
	while (*rest && results->names.count)
		for (size_t column = 0; column < results->names.count; column++)
			eeg_add_cell(results, eeg_next_tsv_field(&rest),
				     are_numbers[column]);
	eeg_end_results(results);
	free(are_numbers);
}

static bool chooses_format(const char *sql)
{
	for (const char *word = sql; (word = strcasestr(word, "FORMAT"));
	     word++) {
		const char *name = word + strlen("FORMAT") +
				   strspn(word + strlen("FORMAT"), " \t\n"),
			   *end = name + strcspn(name, " \t\n;'\"`(),");

		if (word > sql && strchr(" \t\n", word[-1]) &&
		    name > word + strlen("FORMAT") && end > name &&
		    !end[strspn(end, " \t\n;")])
			return true;
	}
	return false;
}

bool eeg_query_fleet(struct eeg_results *results, const char *sql,
		     struct eeg_clickhouse *server)
{
	bool may_set = true;
	char *answer;

	if (chooses_format(sql))
		eeg_usage_error("leave FORMAT out, and use --json or --csv");
	answer = ask(server, sql, may_set);
	if (!answer && server->code == READ_ONLY_CODE &&
	    strstr(server->error, "setting") &&
	    (answer = ask(server, laxities, may_set = false))) {
		if (*answer) {
			eeg_warn("this user's %.*s allows partial answers, and "
				 "cannot be changed",
				 (int)strcspn(answer, "\n"), answer);
			return false;
		}
		answer = ask(server, sql, may_set);
	}
	if (!answer) {
		eeg_warn("%s%s", server->error,
			 server->code == UNKNOWN_DATABASE_CODE ?
				 " (eeg-ship creates it)" :
				 "");
		return false;
	}
	put_answer(results, answer);
	if (strcasestr(sql, "skip_unavailable_shards") ||
	    strcasestr(sql, "overflow_mode"))
		eeg_warn("warning: the query's own settings allow a partial "
			 "answer");
	answer = ask(server, losses, may_set);
	if (!answer)
		eeg_warn("warning: cannot tell whether events were lost: %s",
			 server->error);
	else if (*answer != '0')
		eeg_warn("warning: %.*s of the processes lost events; the "
			 "table processes says which",
			 (int)strcspn(answer, "\n"), answer);
	return true;
}
