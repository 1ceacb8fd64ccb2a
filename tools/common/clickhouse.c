/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/common/clickhouse.h"

#include <errno.h>
#include <string.h>

#define MESSAGE_MAX 600
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

const char *eeg_take_identifier(const char *option, const char *text)
{
	if (!*text || text[strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKL"
					"MNOPQRSTUVWXYZ0123456789_")])
		eeg_usage_error(
			"%s %s: not a name of letters, digits and underscores",
			option, text);
	return text;
}

static void read_credentials(struct eeg_clickhouse *server, const char *path)
{
	FILE *file = fopen(path, "re");
	size_t room = 0;
	char *colon;

	free(server->credentials);
	server->credentials = NULL;
	errno = file ? 0 : errno;
	if (!file || getline(&server->credentials, &room, file) < 0 ||
	    !(colon = strchr(server->credentials, ':'))) {
		eeg_warn("--credentials %s: %s", path,
			 errno ? strerror(errno) :
				 "its first line is not USER:PASSWORD");
		exit(EXIT_FAILURE);
	}
	fclose(file);
	colon[strcspn(colon, "\r\n")] = '\0';
	*colon = '\0';
	server->http.user = server->credentials;
	if (!strncmp(server->http.user, BYTE_ORDER_MARK,
		     strlen(BYTE_ORDER_MARK)))
		server->http.user += strlen(BYTE_ORDER_MARK);
	server->http.password = colon + 1;
}

void eeg_take_clickhouse_option(struct eeg_clickhouse *server, int option,
				const char *value)
{
	if (option == EEG_OPTION_CLICKHOUSE) {
		eeg_check_url("--clickhouse", value);
		if (strpbrk(value, "?#"))
			eeg_usage_error(
				"--clickhouse %s: the URL takes no parameters",
				value);
		server->url = value;
	} else if (option == EEG_OPTION_DATABASE) {
		server->database = eeg_take_identifier("--database", value);
	} else if (option == EEG_OPTION_CREDENTIALS) {
		read_credentials(server, value);
	} else if (option == EEG_OPTION_CACERT) {
		server->http.authorities = value;
	}
}

void eeg_finish_clickhouse_options(struct eeg_clickhouse *server)
{
	if (!server->url && (server->database || server->credentials ||
			     server->http.authorities))
		eeg_usage_error("--database, --credentials and --cacert go "
				"with --clickhouse");
	if (!server->database)
		server->database = "eeg";
	if (server->credentials)
		return;
	server->http.password = getenv("CLICKHOUSE_PASSWORD");
	server->http.user = getenv("CLICKHOUSE_USER");
	if (server->http.password && !server->http.user)
		server->http.user = "default";
}

/* No password, or the wrong one; or a default user who may not log in. */
static bool lacks_credentials(const struct eeg_clickhouse *server)
{
	return !server->http.user &&
	       (server->code == 194 || server->code == 516 ||
		server->code == 700);
}

static void take_failure(struct eeg_clickhouse *server, const char *url)
{
	const char *reply = (const char *)server->http.reply.items,
		   *code = strstr(reply, "Code: "),
		   *text = strstr(reply, "Exception: "), *end;

	text = text ? text + strlen("Exception: ") : reply;
	end = strstr(text, ", e.what()");
	server->code = code && server->http.status ?
			       (int)strtol(code + strlen("Code: "), NULL, 10) :
			       0;
	free(server->error);
	if (!server->http.status)
		server->error = eeg_format("%s: %s", url, server->http.error);
	else if (!server->code)
		server->error = eeg_format(
			"%s: status %ld, and not from ClickHouse: %.*s", url,
			server->http.status,
			(int)EEG_MIN(strcspn(reply, "\r\n"), MESSAGE_MAX),
			reply);
	else if (lacks_credentials(server))
		server->error = eeg_format(
			"%s: it needs a user and password; give --credentials, "
			"or set CLICKHOUSE_USER and CLICKHOUSE_PASSWORD",
			url);
	else
		server->error =
			eeg_format("%s: %.*s", url,
				   (int)EEG_MIN(end ? (size_t)(end - text) :
						      strcspn(text, "\n"),
						MESSAGE_MAX),
				   text);
}

char *eeg_ask_clickhouse(struct eeg_clickhouse *server,
			 struct eeg_clickhouse_call call)
{
	const char *base = call.url ? call.url : server->url;
	size_t size;
	char *url;
	FILE *out = eeg_open_text(&url, &size);
	bool done;

	fprintf(out, "%s%s?wait_end_of_query=1%s", base,
		strchr(strstr(base, "://") + strlen("://"), '/') ? "" : "/",
		call.settings ? call.settings : "");
	if (call.rows) {
		fputs("&query=", out);
		eeg_put_url_text(out, call.sql);
	}
	fclose(out);
	done = eeg_http_post(&server->http, url,
			     call.rows ? (const void *)call.rows->items :
					 call.sql,
			     call.rows ? call.rows->count : strlen(call.sql),
			     call.patience_s);
	free(url);
	if (!done)
		take_failure(server, base);
	return done ? (char *)server->http.reply.items : NULL;
}

bool eeg_clickhouse_is_away(const struct eeg_clickhouse *server)
{
	/* clang-format off */
	/* From ClickHouse's ErrorCodes.cpp. */
	static const int lasting[] = {
		/* Who we are, and what we may do. */
		164, 192, 193, 194, 195, 291, 344, 392, 452, 472, 497, 516, 620, 720,
		/* The statement, or its rows. */
		27, 36, 42, 43, 46, 47, 48, 50, 53, 56, 62, 73, 115, 117,
		/* The tables, and the server's configuration. */
		8, 10, 15, 16, 44, 60, 81, 122, 139, 253, 342, 371, 701,
	};
	/* clang-format on */
	long status = server->http.status;

	for (size_t i = 0; i < EEG_COUNT_OF(lasting); i++)
		if (server->code == lasting[i])
			return false;
	/* Their codes also stand for faults that pass. */
	if (server->code && (strstr(server->error, "without ZooKeeper") ||
			     lacks_credentials(server)))
		return false;
	if (!status)
		return !server->http.is_hopeless;
	/* Else a proxy answered. */
	return server->code || status == 408 || status == 425 ||
	       status == 429 ||
	       (status >= 500 && status != 501 && status != 505);
}

char *eeg_next_tsv_field(char **rest)
{
	static const char letters[] = "bfrnt", controls[] = "\b\f\r\n\t";
	char *field = *rest, *out = field, *next = field;
	bool is_null = !strncmp(field, "\\N", 2);

	for (; *next && *next != '\t' && *next != '\n'; next++) {
		const char *letter = *next == '\\' && next[1] ?
					     strchr(letters, *++next) :
					     NULL;

		*out++ = letter ? controls[letter - letters] : *next;
	}
	*rest = next + !!*next;
	*out = '\0';
	return is_null ? NULL : field;
}

void eeg_clickhouse_free(struct eeg_clickhouse *server)
{
	eeg_http_free(&server->http);
	free(server->credentials);
	free(server->error);
}
