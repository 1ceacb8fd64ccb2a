/* SPDX-License-Identifier: Apache-2.0 */
/* A query over the fleet, on ClickHouse. It gives the whole answer, or says
 * that it has not. */
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "tools/common/fleet_layout.h"
#include "tools/query/engines.h"

#define UNKNOWN_DATABASE_CODE 81
/* A row's stack or tags may be on another shard. */
#define JOINS_WHOLE "&distributed_product_mode=global"
#define CATCH_UP_TRIES 40
#define CATCH_UP_PAUSE_US 250000

struct session {
	struct eeg_clickhouse *server;
	char *settings;
	bool has_failed;
};

static const char losses[] =
	"SELECT countIf(lost_events > 0 OR missed_blocks > 0) FROM "
	"processes_raw FINAL FORMAT TabSeparated";

/* Takes over the SQL. */
static char *ask(void *context, char *sql)
{
	struct session *session = context;
	char *settings = eeg_format("&database=%s&default_format="
				    "TabSeparatedWithNamesAndTypes%s",
				    session->server->database,
				    session->settings ? session->settings : ""),
	     *answer =
		     session->has_failed ?
			     NULL :
			     eeg_ask_clickhouse(session->server,
						(struct eeg_clickhouse_call){
							.sql = sql,
							.settings = settings });

	session->has_failed = !answer;
	free(settings);
	free(sql);
	return answer;
}

/* A server's profile may cut answers short without a word. Returns the refusal,
 * or NULL. */
static char *make_strict(struct session *session)
{
	char *rest = ask(
		     session,
		     eeg_format(
			     "SELECT name, value FROM system.settings WHERE "
			     "name IN ('readonly', 'skip_unavailable_shards') "
			     "OR name LIKE '%%overflow_mode%%' ORDER BY name "
			     "!= 'readonly' FORMAT TabSeparated")),
	     *refusal = NULL, *settings;
	bool may_set = rest && !eeg_has_prefix(rest, "readonly\t1");
	size_t size;
	FILE *out = eeg_open_text(&settings, &size);

	/* So that the replicas which are checked are those that answer. */
	fputs(may_set ? "&load_balancing=in_order" JOINS_WHOLE : "", out);
	while (rest && *rest) {
		const char *name = eeg_next_tsv_field(&rest),
			   *value = eeg_next_tsv_field(&rest),
			   *strict = name && strstr(name, "overflow_mode") ?
					     "throw" :
					     "0";

		if (!name || !value || !strcmp(name, "readonly"))
			continue;
		if (may_set)
			fprintf(out, "&%s=%s", name, strict);
		else if (!refusal && strcmp(value, strict) != 0)
			refusal = eeg_format("this user's %s allows partial "
					     "answers, and cannot be changed",
					     name);
	}
	fputs(may_set ? "&readonly=2" : "", out);
	fclose(out);
	session->settings = settings;
	return refusal;
}

/* Until the replicas have what had been shipped by now. Returns the refusal, or
 * NULL. */
static char *await_replicas(struct session *session)
{
	const char *answer =
		ask(session,
		    eeg_format("SELECT toUInt32(now()) FORMAT TabSeparated"));
	uint64_t now = answer ? strtoull(answer, NULL, 10) : 0;

	for (int try = 0; try < CATCH_UP_TRIES; try++) {
		answer = ask(
			session,
			eeg_format(
				"SELECT replica_name FROM replicas WHERE "
				"database = '%s' AND (is_readonly OR "
				"is_session_expired OR (inserts_in_queue > 0 "
				"AND toUInt32(inserts_oldest_time) <= %" PRIu64
				") OR (log_max_index > 0 AND log_pointer <= "
				"log_max_index AND toUInt32(last_queue_update) "
				"<= %" PRIu64 ")) LIMIT 1 FORMAT TabSeparated",
				session->server->database, now, now));
		if (!answer || !*answer)
			return NULL;
		usleep(CATCH_UP_PAUSE_US);
	}
	return eeg_format(
		"the replica %.*s is behind its shard or cut off from Keeper, "
		"so the answer could be partial; see system.replicas there",
		(int)strcspn(answer, "\n"), answer);
}

static char *find_refusal(struct session *session)
{
	struct eeg_surveyor surveyor = { ask, session,
					 session->server->database };
	char *refusal = make_strict(session);
	bool is_replicated = false;

	if (!refusal)
		refusal = eeg_find_layout_fault(&surveyor, &is_replicated);
	return !refusal && is_replicated ? await_replicas(session) : refusal;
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

static void warn_of_losses(struct session *session, const char *sql)
{
	const char *answer = ask(session, eeg_format("%s", losses));

	if (strcasestr(sql, "skip_unavailable_shards") ||
	    strcasestr(sql, "overflow_mode"))
		eeg_warn("warning: the query's own settings allow a partial "
			 "answer");
	if (!answer)
		eeg_warn("warning: cannot tell whether events were lost: %s",
			 session->server->error);
	else if (*answer != '0')
		eeg_warn("warning: %.*s of the processes lost events; the "
			 "table processes says which",
			 (int)strcspn(answer, "\n"), answer);
}

bool eeg_query_fleet(struct eeg_results *results, const char *sql,
		     struct eeg_clickhouse *server)
{
	struct session session = { .server = server };
	char *refusal, *answer;

	if (chooses_format(sql))
		eeg_usage_error("leave FORMAT out, and use --json or --csv");
	refusal = find_refusal(&session);
	answer = refusal ? NULL : ask(&session, eeg_format("%s", sql));
	if (answer) {
		put_answer(results, answer);
		warn_of_losses(&session, sql);
	} else if (refusal) {
		eeg_warn("%s", refusal);
	} else {
		eeg_warn("%s%s", server->error,
			 server->code == UNKNOWN_DATABASE_CODE ?
				 " (eeg-ship creates it)" :
				 "");
	}
	free(session.settings);
	free(refusal);
	return answer;
}
