/* SPDX-License-Identifier: Apache-2.0 */
#include <string.h>
#include <time.h>

#include "tools/query/engines.h"
#include "tools/query/named.h"
#include "tools/render/text.h"

#define DEFAULT_LIMIT 20

enum {
	JSON = EEG_AFTER_CLICKHOUSE_OPTIONS,
	CSV,
	LIST,
	SQL,
	LIMIT,
	EVERY,
	SINCE,
	TAG,
};

static const struct option options[] = {
	EEG_CLICKHOUSE_OPTIONS,
	{ "json", no_argument, NULL, JSON },
	{ "csv", no_argument, NULL, CSV },
	{ "list", no_argument, NULL, LIST },
	{ "sql", no_argument, NULL, SQL },
	{ "limit", required_argument, NULL, LIMIT },
	{ "every", required_argument, NULL, EVERY },
	{ "since", required_argument, NULL, SINCE },
	{ "tag", required_argument, NULL, TAG },
	{ 0 },
};

static struct eeg_command command = {
	.name = "eeg-query",
	.help = "Usage: eeg-query [OPTION...] [TRACE...] SQL|NAME\n"
		"       eeg-query --clickhouse URL [OPTION...] SQL|NAME\n"
		"Run SQL, or a named query, over a trace or over a fleet.\n"
		"\n"
		"      --list          show the named queries and the tables\n"
		"      --json, --csv   print the rows so\n"
		"      --sql           show a named query's SQL, and run "
		"nothing\n"
		"      --limit N       its rows; 20 by default\n"
		"      --every TIME    the interval of the two over-time; 1s "
		"by "
		"default\n"
		"      --since TIME    it covers only the last TIME, such as "
		"10m\n"
		"      --tag KEY=VALUE and only processes with this "
		"tag\n" EEG_CLICKHOUSE_HELP,
	.options = options,
	.reads_traces = true,
	.samples_requests = true,
};

struct wishes {
	struct eeg_results results;
	struct eeg_clickhouse server;
	struct eeg_query_terms terms;
	bool has_terms;
	bool lists;
	bool shows_sql;
};

static void list(enum eeg_engine engine)
{
	puts("Named queries\n");
	eeg_list_queries(stdout);
	puts("\nTables\n");
	for (const struct eeg_sheet *sheet = eeg_sheets;
	     sheet < eeg_sheets + EEG_SHEETS; sheet++) {
		char *lead = eeg_format("  %-17s ", sheet->name), *text;
		size_t size;
		FILE *out = eeg_open_text(&text, &size);

		eeg_for_each_column(column, sheet, engine)
			fprintf(out, "%s ", column->name);
		if (sheet == &eeg_sheets[EEG_SHEET_events])
			fputs(engine == EEG_IN_FLEET ? "ts dur" :
						       "function stack",
			      out);
		fclose(out);
		if (sheet->engines & engine)
			eeg_put_paragraph(stdout, lead, text);
		free(lead);
		free(text);
	}
}

static void take_term(struct eeg_query_terms *terms, int option,
		      const char *value)
{
	if (option == LIMIT)
		terms->limit = eeg_take_number("--limit", value, 1, INT64_MAX);
	if (option == EVERY &&
	    !(terms->every_ns = eeg_take_time("--every", value)))
		eeg_usage_error("--every %s: an interval cannot be empty",
				value);
	if (option == SINCE)
		terms->since_wall_ns = time(NULL) * 1000000000LL -
				       eeg_take_time("--since", value);
	if (option == TAG && (terms->tag || !strchr(value, '=')))
		eeg_usage_error(
			terms->tag ? "--tag %s: only one --tag can be given" :
				     "--tag %s: not KEY=VALUE",
			value);
	if (option == TAG)
		terms->tag = value;
}

static void take_options(struct wishes *wishes, int argc, char **argv)
{
	for (int option;
	     (option = eeg_next_option(&command, argc, argv)) != -1;) {
		eeg_take_clickhouse_option(&wishes->server, option, optarg);
		take_term(&wishes->terms, option, optarg);
		if (option == JSON || option == CSV)
			wishes->results.style =
				option == JSON ? EEG_STYLE_JSON : EEG_STYLE_CSV;
		wishes->lists |= option == LIST;
		wishes->shows_sql |= option == SQL;
		wishes->has_terms |= option >= SQL;
	}
	eeg_finish_clickhouse_options(&wishes->server);
	wishes->terms.engine =
		wishes->server.url ? EEG_IN_FLEET : EEG_IN_SQLITE;
	if (!wishes->lists &&
	    (optind == argc ||
	     !argv[argc - 1][strspn(argv[argc - 1], " \t\n;")]))
		eeg_usage_error("give SQL, or the name of a query from --list");
	if (wishes->server.url &&
	    (argc - optind > 1 || !eeg_selection_is_all(&command.selection) ||
	     command.is_sampling))
		eeg_usage_error("--clickhouse takes no trace, and no option "
				"that picks a part of one");
}

static bool run(struct wishes *wishes, const char *sql, char **traces,
		int count)
{
	struct eeg_trace trace;
	bool done;

	if (wishes->shows_sql)
		return puts(sql) >= 0;
	if (wishes->server.url)
		return eeg_query_fleet(&wishes->results, sql, &wishes->server);
	eeg_trace_init(&trace);
	done = eeg_open_arguments(&command, &trace, traces, count) &&
	       eeg_query_trace(&wishes->results, sql, &trace, &command);
	if (done)
		eeg_warn_of_diagnostics(&command, &trace);
	eeg_trace_free(&trace);
	return done;
}

int main(int argc, char **argv)
{
	struct wishes wishes = { .terms = { .limit = DEFAULT_LIMIT,
					    .every_ns = 1000000000 } };
	const char *given;
	bool done = true;
	char *named;

	take_options(&wishes, argc, argv);
	given = argv[argc - 1];
	named = wishes.lists ? NULL : eeg_named_query(given, &wishes.terms);
	if (wishes.lists)
		list(wishes.terms.engine);
	else if (!named && !strpbrk(given, " \t\n("))
		eeg_usage_error("%s: neither SQL nor a query that --list "
				"names; the query comes last",
				given);
	else if (!named && wishes.has_terms)
		eeg_usage_error("--sql, --limit, --every, --since and --tag "
				"are for named queries");
	else
		done = run(&wishes, named ? named : given, argv + optind,
			   argc - optind - 1);
	free(named);
	eeg_clickhouse_free(&wishes.server);
	return eeg_finish(&command, done);
}
