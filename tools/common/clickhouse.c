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
	/* From ClickHouse's ErrorCodes.cpp: time-outs, networks, a full disk,
	 * and too much load. */
	static const int passing[] = { 3,   32,	 33,  95,  96,	159, 202,
				       203, 209, 210, 236, 241, 242, 243,
				       252, 279, 319, 394, 1000 };

	for (size_t i = 0; i < EEG_COUNT_OF(passing); i++)
		if (server->code == passing[i])
			return true;
	return server->http.status ?
		       !server->code && server->http.status >= 500 :
		       !server->http.is_hopeless;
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
