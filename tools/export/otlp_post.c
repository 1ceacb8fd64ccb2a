/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/export/otlp_post.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "tools/common/command.h"

#define TRIES 4
#define PATIENCE_S 30
#define PARTIAL_SUCCESS_KEY 0x0a /* field 1, sized */
#define REJECTED_KEY 0x08	 /* its field 1, a number */

static void decode_percents(char *text)
{
	char *out = text;

	for (; *text; text++) {
		char digits[3] = { 0 };

		if (*text == '%' && isxdigit((unsigned char)text[1]) &&
		    isxdigit((unsigned char)text[2])) {
			*out = (char)strtol(memcpy(digits, text + 1, 2), NULL,
					    16);
			text += 2;
		} else {
			*out = *text;
		}
		out += *out && *out != '\r' && *out != '\n';
	}
	*out = '\0';
}

/* RFC 9110's token. */
static bool is_header_name(const char *name)
{
	return *name && !name[strspn(name, "!#$%&'*+-.^_`|~0123456789"
					   "abcdefghijklmnopqrstuvwxyz"
					   "ABCDEFGHIJKLMNOPQRSTUVWXYZ")];
}

static bool add_header(struct eeg_http_client *client, char *entry)
{
	char *value = entry, *name = eeg_trim(strsep(&value, "=")), *header;

	decode_percents(name);
	if (!value || !is_header_name(name))
		return false;
	decode_percents(value);
	value = eeg_trim(value);
	/* To curl, "name:" drops a header, and "name;" sends it empty. */
	header = eeg_format("%s%s%s", name, *value ? ":" : ";", value);
	eeg_http_add_header(client, header);
	free(header);
	return true;
}

/*
 * As OpenTelemetry specifies, by W3C's Baggage: key=value,... with optional
 * white space round each part, and values that are percent-encoded.
 */
static void add_headers(struct eeg_http_client *client)
{
	const char *variable = "OTEL_EXPORTER_OTLP_TRACES_HEADERS",
		   *given = getenv(variable);
	size_t number = 0, malformed = 0, first = 0;
	char *list, *rest;

	if (!given || !*given) {
		variable = "OTEL_EXPORTER_OTLP_HEADERS";
		given = getenv(variable);
	}
	rest = list = eeg_format("%s", given ? given : "");
	eeg_http_add_header(client, "Content-Type: application/x-protobuf");
	for (char *entry; (entry = strsep(&rest, ","));) {
		number++;
		if (*eeg_trim(entry) && !add_header(client, entry) &&
		    !malformed++)
			first = number;
	}
	/* By number, since the text may be a secret. */
	if (malformed)
		eeg_warn("warning: %s: entry %zu is not NAME=VALUE; %zu left "
			 "out",
			 variable, first, malformed);
	free(list);
}

static uint64_t rejected_spans(const eeg_bytes *reply)
{
	struct eeg_cursor outer = eeg_cursor_over(reply->items, reply->count),
			  inner;

	if (eeg_cursor_varint(&outer) != PARTIAL_SUCCESS_KEY)
		return 0;
	inner = eeg_cursor_bytes(&outer);
	return eeg_cursor_varint(&inner) == REJECTED_KEY ?
		       eeg_cursor_varint(&inner) :
		       0;
}

static bool is_busy(long status)
{
	return status == 429 || (status >= 502 && status <= 504);
}

bool eeg_post_spans(struct eeg_http_client *client,
		    const struct eeg_export *job, const eeg_bytes *message)
{
	const char *path = strchr(strstr(job->url, "://") + strlen("://"), '/');
	char *url = eeg_format("%s%s", job->url,
			       !path	? "/v1/traces" :
			       !path[1] ? "v1/traces" :
					  "");
	bool sent = false;

	client->authorities = job->authorities;
	if (!client->curl)
		add_headers(client);
	for (unsigned try = 0;
	     !sent && try < TRIES && (!try || is_busy(client->status)); try++) {
		sleep(try ? 1U << (try - 1) : 0);
		sent = eeg_http_post(client, url, message->items,
				     message->count, PATIENCE_S);
	}
	if (!client->status)
		eeg_fail(job->trace, "%s: %s", url, client->error);
	else if (!sent)
		eeg_fail(job->trace, "%s: status %ld: %.200s", url,
			 client->status, (const char *)client->reply.items);
	else if (rejected_spans(&client->reply))
		sent = eeg_fail(job->trace,
				"%s: it rejected %" PRIu64 " of the spans", url,
				rejected_spans(&client->reply));
	free(url);
	return sent;
}
