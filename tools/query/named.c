/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/query/named.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/memory.h"

/* clang-format off */
#define WITH_STACKS(columns, inner, order) \
	"SELECT " columns ", coalesce(functions, '') AS stack FROM (" inner " ORDER BY " order " LIMIT {limit}) AS worst" \
	" {any} LEFT JOIN (SELECT stack_id, functions FROM {stacks}) AS known USING (stack_id) ORDER BY " order
#define WITH_TAGS "{all} INNER JOIN (SELECT process_id, \"key\", value FROM {tags}) AS labels USING (process_id)"
#define CAUSE "CASE WHEN cause_function = '' THEN '(' || cause_state || ')' ELSE cause_function END"
/* A request's time is also in its parent's, so it adds up only within a service. */
#define SERVED " FROM {requests} WHERE served = 1 AND {recent} AND {tagged}"

static const struct query {
	const char *name;
	const char *purpose;
	const char *sql;
} queries[] = {
	{ "calls", "each call's count, folded ones included, and its time",
	  "SELECT name, sum(made) AS calls, sum(spent) AS total_ns FROM ("
	  "SELECT name, CAST(count(*) AS Int64) AS made, sum(host_dur) AS spent FROM {events}"
	  " WHERE kind = 'call' AND {recent} AND {tagged} GROUP BY name UNION ALL "
	  "SELECT name, CAST(sum(\"count\") AS Int64) AS made, CAST(0 AS Int64) AS spent FROM {folded}"
	  " WHERE {timeless} AND {tagged} GROUP BY name"
	  ") GROUP BY name ORDER BY total_ns DESC, name LIMIT {limit}" },
	{ "slowest-stacks", "the stacks whose calls took the most time",
	  WITH_STACKS("service, name, calls, total_ns, max_ns",
		      "SELECT service, name, stack_id, count(*) AS calls, sum(host_dur) AS total_ns, max(host_dur) AS max_ns"
		      " FROM {events} WHERE kind = 'call' AND {recent} AND {tagged} GROUP BY service, name, stack_id",
		      "total_ns DESC, service, name, stack_id") },
	{ "hottest-locks", "the stacks that waited longest for a lock",
	  WITH_STACKS("service, name, waits, wait_ns, max_ns",
		      "SELECT service, name, stack_id, count(*) AS waits, sum(host_dur) AS wait_ns, max(host_dur) AS max_ns"
		      " FROM {events} WHERE activity = 'locks' AND (contended = 1 OR unfinished = 1)"
		      " AND (name LIKE '%lock' OR name = 'gil_wait') AND name NOT LIKE '%unlock'"
		      " AND {recent} AND {tagged} GROUP BY service, name, stack_id",
		      "wait_ns DESC, service, name, stack_id") },
	{ "traffic", "connections and bytes between services",
	  "SELECT client, server, target AS address, sum(opened) AS connections,"
	  " sum(asked) AS bytes_to_server, sum(answered) AS bytes_to_client FROM ("
	  "SELECT max(CASE WHEN role = 'client' THEN service ELSE '' END) AS client,"
	  " max(CASE WHEN role = 'server' THEN service ELSE '' END) AS server, max(address) AS target,"
	  " greatest(sum(role = 'client'), sum(role = 'server')) AS opened,"
	  " greatest(sum(sent * (role = 'client')), sum(received * (role = 'server'))) AS asked,"
	  " greatest(sum(received * (role = 'client')), sum(sent * (role = 'server'))) AS answered"
	  " FROM {connections} WHERE {recent} AND {tagged} GROUP BY connection_id"
	  ") GROUP BY client, server, target"
	  " ORDER BY bytes_to_server + bytes_to_client DESC, client, server, target LIMIT {limit}" },
	{ "by-tag", "processes, calls and their time, for each tag",
	  "SELECT \"key\", value, count(*) AS processes, sum(made) AS calls, sum(spent) AS total_ns FROM ("
	  "SELECT process_id, count(*) AS made, sum(host_dur) AS spent FROM {events}"
	  " WHERE kind = 'call' AND {recent} AND {tagged} GROUP BY process_id"
	  ") AS totals " WITH_TAGS
	  " GROUP BY \"key\", value ORDER BY total_ns DESC, \"key\", value LIMIT {limit}" },
	{ "over-time", "calls, their time and their bytes, by service and interval",
	  "SELECT intDiv(wall_ns, {every}) * {every} AS start_ns, service, count(*) AS calls,"
	  " sum(host_dur) AS total_ns, max(host_dur) AS max_ns, sum(coalesce(bytes, 0)) AS total_bytes FROM {events}"
	  " WHERE kind = 'call' AND {recent} AND {tagged} GROUP BY start_ns, service ORDER BY start_ns, service" },
	{ "hottest-functions", "the functions with most CPU time",
	  "SELECT service, coalesce(innermost, '') AS function, sum(spent) AS total_ns FROM ("
	  "SELECT service, stack_id, sum(cpu_ns) AS spent FROM {events}"
	  " WHERE cpu_ns > 0 AND {recent} AND {tagged} GROUP BY service, stack_id"
	  ") AS totals {any} LEFT JOIN (SELECT stack_id, function AS innermost FROM {stacks}) AS known USING (stack_id)"
	  " GROUP BY service, function ORDER BY total_ns DESC, service, function LIMIT {limit}" },
	{ "causes", "the functions that cost requests most time",
	  "SELECT service, " CAUSE " AS function, cause_file AS file, count(*) AS requests, sum(cause_ns) AS total_ns,"
	  " sum(cause_ns * (cause_state = 'running')) AS running_ns, max(dur) AS slowest_ns" SERVED
	  " GROUP BY service, function, file ORDER BY total_ns DESC, service, function, file LIMIT {limit}" },
	{ "causes-by-tag", "the same, for each tag",
	  "SELECT \"key\", value, service, function, sum(made) AS requests, sum(spent) AS total_ns FROM ("
	  "SELECT process_id, service, " CAUSE " AS function, count(*) AS made, sum(cause_ns) AS spent" SERVED
	  " GROUP BY process_id, service, function) AS totals " WITH_TAGS
	  " GROUP BY \"key\", value, service, function ORDER BY total_ns DESC, \"key\", value, service, function LIMIT {limit}" },
	{ "causes-over-time", "the same, by service and interval",
	  "SELECT intDiv(wall_ns, {every}) * {every} AS start_ns, service, " CAUSE " AS function,"
	  " count(*) AS requests, sum(cause_ns) AS total_ns" SERVED
	  " GROUP BY start_ns, service, function ORDER BY start_ns, service, total_ns DESC, function" },
};
/* clang-format on */

/* In hexadecimal, which no text can break out of. */
static void put_literal(FILE *out, bool is_fleet, const char *text,
			size_t length)
{
	fputs(is_fleet ? "unhex('" : "CAST(X'", out);
	for (size_t i = 0; i < length; i++)
		fprintf(out, "%02x", (unsigned char)text[i]);
	fputs(is_fleet ? "')" : "' AS TEXT)", out);
}

static void put_tag_test(FILE *out, bool is_fleet, const char *tag)
{
	const char *value = strchr(tag, '=') + 1;

	fprintf(out, "process_id %s WHERE \"key\" = ",
		is_fleet ? "GLOBAL IN (SELECT process_id FROM tags_raw" :
			   "IN (SELECT process_id FROM tags");
	put_literal(out, is_fleet, tag, (size_t)(value - 1 - tag));
	fputs(" AND value = ", out);
	put_literal(out, is_fleet, value, strlen(value));
	fputc(')', out);
}

static void put_term(FILE *out, const char *name,
		     const struct eeg_query_terms *terms)
{
	bool is_fleet = terms->engine == EEG_IN_FLEET;

	if (!strcmp(name, "limit"))
		fprintf(out, "%" PRIu64, terms->limit);
	else if (!strcmp(name, "every"))
		fprintf(out, "%" PRId64, terms->every_ns);
	else if (!strcmp(name, "recent"))
		fprintf(out, terms->since_wall_ns ? "wall_ns >= %" PRId64 : "1",
			terms->since_wall_ns);
	else if (!strcmp(name, "timeless"))
		fputc(terms->since_wall_ns ? '0' : '1', out);
	else if (!strcmp(name, "tagged") && terms->tag)
		put_tag_test(out, is_fleet, terms->tag);
	else if (!strcmp(name, "tagged"))
		fputc('1', out);
	else if (!strcmp(name, "any") || !strcmp(name, "all"))
		fputs(is_fleet ? name : "", out);
	else
		fprintf(out, is_fleet ? "%s_raw FINAL" : "%s", name);
}

static bool is_named(const struct query *query, const char *name)
{
	const char *own = query->name;

	for (name += strspn(name, " "); *own; own++, name++)
		if (*own == '-' ? !*name || !strchr("-_ ", *name) :
				  (*name | 0x20) != *own)
			return false;
	return !name[strspn(name, " ;\n")];
}

char *eeg_named_query(const char *name, const struct eeg_query_terms *terms)
{
	const struct query *query = queries;
	char *sql, *copy, *rest;
	size_t size;
	FILE *out;

	while (query < queries + EEG_COUNT_OF(queries) &&
	       !is_named(query, name))
		query++;
	if (query == queries + EEG_COUNT_OF(queries))
		return NULL;
	out = eeg_open_text(&sql, &size);
	for (rest = copy = eeg_format("%s", query->sql); rest;) {
		fputs(strsep(&rest, "{"), out);
		if (rest)
			put_term(out, strsep(&rest, "}"), terms);
	}
	fclose(out);
	free(copy);
	return sql;
}

void eeg_list_queries(FILE *out)
{
	for (size_t i = 0; i < EEG_COUNT_OF(queries); i++)
		fprintf(out, "  %-17s %s\n", queries[i].name,
			queries[i].purpose);
}
