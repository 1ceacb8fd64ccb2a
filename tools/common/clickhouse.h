/* SPDX-License-Identifier: Apache-2.0 */
/* Talking to ClickHouse over HTTP, and the options that say where it is. */
#ifndef EEG_TOOLS_COMMON_CLICKHOUSE_H
#define EEG_TOOLS_COMMON_CLICKHOUSE_H

#include "tools/common/command.h"
#include "tools/common/http.h"

enum {
	EEG_OPTION_CLICKHOUSE = EEG_OWN_OPTION,
	EEG_OPTION_DATABASE,
	EEG_OPTION_CREDENTIALS,
	EEG_OPTION_CACERT,
	EEG_AFTER_CLICKHOUSE_OPTIONS,
};

/* clang-format off */
#define EEG_CLICKHOUSE_OPTIONS \
	{ "clickhouse", required_argument, NULL, EEG_OPTION_CLICKHOUSE }, \
	{ "database", required_argument, NULL, EEG_OPTION_DATABASE }, \
	{ "credentials", required_argument, NULL, EEG_OPTION_CREDENTIALS }, \
	{ "cacert", required_argument, NULL, EEG_OPTION_CACERT }

#define EEG_CLICKHOUSE_HELP \
	"      --clickhouse URL\n" \
	"                      a server's HTTP or HTTPS address\n" \
	"      --database NAME the database there; eeg by default\n" \
	"      --credentials FILE\n" \
	"                      USER:PASSWORD, in place of $CLICKHOUSE_USER and\n" \
	"                      $CLICKHOUSE_PASSWORD\n" \
	"      --cacert FILE   trust these certificates\n"
/* clang-format on */

/* Zeroed is new. */
struct eeg_clickhouse {
	const char *url; /* NULL unless it was given */
	const char *database;
	char *credentials;
	struct eeg_http_client http;
	char *error; /* of the last failure */
	int code;    /* ClickHouse's own for that; 0 if it did not answer */
};

/* Ignores other options. Call the second after the last. */
void eeg_take_clickhouse_option(struct eeg_clickhouse *server, int option,
				const char *value);
void eeg_finish_clickhouse_options(struct eeg_clickhouse *server);

/* A usage error unless it is letters, digits and underscores, and so safe in
 * SQL. */
const char *eeg_take_identifier(const char *option, const char *text);

struct eeg_clickhouse_call {
	const char *sql;
	const char *settings;  /* as in a URL: "&a=1&b=2"; may be NULL */
	const eeg_bytes *rows; /* of an INSERT; may be NULL */
	const char *url; /* another server of the same cluster; may be NULL */
	long patience_s;
};

/* The answer, which lasts until the next call; or NULL, with ->error set. */
char *eeg_ask_clickhouse(struct eeg_clickhouse *server,
			 struct eeg_clickhouse_call call);

/* False only if the last failure is known to last. */
bool eeg_clickhouse_is_away(const struct eeg_clickhouse *server);

/* Cuts the next field out of a TabSeparated answer. NULL stands for SQL's NULL.
 */
char *eeg_next_tsv_field(char **rest);

void eeg_clickhouse_free(struct eeg_clickhouse *server);

#endif
