/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/export/otlp_post.h"

#include <inttypes.h>
#include <string.h>

#include "format/checksum.h"
#include "tools/common/command.h"
#include "tools/export/gzip.h"
#include "tools/export/otel_environment.h"

#define TRIES 6
#define FIRST_PAUSE_NS 500000000LL
#define RETRY_AFTER_MAX_S 300
#define DEFAULT_TIMEOUT_MS 10000
#define REASON_MAX 300

/* clang-format off */
enum { PARTIAL_SUCCESS = 1, REJECTED_SPANS = 1, ERROR_MESSAGE = 2, STATUS_MESSAGE = 2 };
enum { WIRE_NUMBER = 0, WIRE_SIZED = 2, WIRE_BITS = 3 };
/* clang-format on */

static void add_headers(struct eeg_http_client *client)
{
	struct eeg_otel_setting setting = eeg_otel_setting("HEADERS");
	eeg_otel_pairs pairs =
		eeg_parse_otel_pairs(setting.variable, setting.value);

	eeg_http_add_header(client, "Content-Type: application/x-protobuf");
	eeg_for_each(pair, &pairs) {
		/* To curl, "name:" drops a header, and "name;" sends it empty.
		 */
		char *header =
			eeg_format("%s%s%s", pair->key,
				   *pair->value ? ":" : ";", pair->value);

		eeg_http_add_header(client, header);
		free(header);
	}
	eeg_otel_pairs_free(&pairs);
}

/* The specification has a bad value warned of, and ignored. */
static void configure(struct eeg_poster *poster)
{
	struct eeg_otel_setting timeout = eeg_otel_setting("TIMEOUT"),
				compression = eeg_otel_setting("COMPRESSION");
	struct eeg_http_client *client = &poster->client;
	char *end = "";

	client->authorities = poster->job->authorities ?
				      poster->job->authorities :
				      eeg_otel_setting("CERTIFICATE").value;
	client->certificate = eeg_otel_setting("CLIENT_CERTIFICATE").value;
	client->key = eeg_otel_setting("CLIENT_KEY").value;
	client->limit_ms = timeout.value ? strtol(timeout.value, &end, 10) :
					   DEFAULT_TIMEOUT_MS;
	if (*end || client->limit_ms < 0) {
		eeg_warn("warning: %s: %s is not a number of milliseconds; "
			 "ignored",
			 timeout.variable, timeout.value);
		client->limit_ms = DEFAULT_TIMEOUT_MS;
	}
	poster->compresses =
		compression.value && !strcasecmp(compression.value, "gzip");
	if (poster->compresses)
		eeg_http_add_header(client, "Content-Encoding: gzip");
	else if (compression.value &&
		 strcasecmp(compression.value, "none") != 0)
		eeg_warn("warning: %s: %s is not gzip or none; ignored",
			 compression.variable, compression.value);
	add_headers(client);
}

struct field {
	uint64_t number;
	struct eeg_cursor bytes;
};

/* Zeroed if the message lacks it, or is no protobuf. */
static struct field field_of(struct eeg_cursor message, unsigned wanted)
{
	struct field found = { 0 };

	while (message.left && !message.failed) {
		uint64_t key = eeg_cursor_varint(&message),
			 type = key % (1 << WIRE_BITS);
		struct field field = { 0 };

		if (type == WIRE_NUMBER)
			field.number = eeg_cursor_varint(&message);
		else if (type == WIRE_SIZED)
			field.bytes = eeg_cursor_bytes(&message);
		else
			message.failed = true;
		found = key >> WIRE_BITS == wanted ? field : found;
	}
	return message.failed ? (struct field){ 0 } : found;
}

static char *text_of(struct eeg_cursor bytes)
{
	return eeg_format_if(bytes.left, "%.*s",
			     (int)EEG_MIN(bytes.left, REASON_MAX),
			     (const char *)bytes.next);
}

static struct eeg_cursor reply_of(const struct eeg_poster *poster)
{
	return eeg_cursor_over(poster->client.reply.items,
			       poster->client.reply.count);
}

/* A proxy answers in plain text. */
static char *failure_of(const struct eeg_poster *poster)
{
	struct eeg_cursor message =
		field_of(reply_of(poster), STATUS_MESSAGE).bytes;
	char *reason = text_of(message.left ? message : reply_of(poster)),
	     *words = poster->client.status ?
			      eeg_format("%s: status %ld%s%s", poster->job->url,
					 poster->client.status,
					 *reason ? ": " : "", reason) :
			      eeg_format("%s: %s", poster->job->url,
					 poster->client.error);

	free(reason);
	return words;
}

static void take_partial_success(struct eeg_poster *poster)
{
	struct eeg_cursor partial =
		field_of(reply_of(poster), PARTIAL_SUCCESS).bytes;
	char *reason = text_of(field_of(partial, ERROR_MESSAGE).bytes);
	uint64_t key = eeg_checksum(reason, strlen(reason));

	poster->rejected += field_of(partial, REJECTED_SPANS).number;
	if (*reason && !eeg_map_get(&poster->reasons, key))
		eeg_warn("%s says: %s", poster->job->url, reason);
	eeg_map_put(&poster->reasons, key, 1);
	free(reason);
}

static bool may_pass(const struct eeg_http_client *client)
{
	if (!client->status)
		return !client->is_hopeless;
	return client->status == 429 ||
	       (client->status >= 502 && client->status <= 504);
}

bool eeg_post_spans(struct eeg_poster *poster, eeg_bytes *message)
{
	struct eeg_http_client *client = &poster->client;

	if (!client->curl)
		configure(poster);
	if (poster->compresses && !eeg_gzip(message, poster->job->trace))
		return false;
	for (unsigned try = 1;
	     !eeg_http_post(client, poster->job->url, message->items,
			    message->count, 0);
	     try++) {
		bool is_too_long = client->retry_after_s > RETRY_AFTER_MAX_S,
		     gives_up =
			     try == TRIES || is_too_long || !may_pass(client);
		char *failure = failure_of(poster);

		if (gives_up)
			eeg_fail(poster->job->trace,
				 is_too_long ?
					 "%s; it asks for a wait of %" PRId64
					 " s" :
					 "%s",
				 failure, client->retry_after_s);
		else if (try == 1)
			eeg_warn("%s; trying again", failure);
		free(failure);
		if (gives_up)
			return false;
		eeg_http_back_off(client, FIRST_PAUSE_NS << (try - 1),
				  INT64_MAX);
	}
	take_partial_success(poster);
	return true;
}

bool eeg_poster_close(struct eeg_poster *poster)
{
	eeg_http_free(&poster->client);
	eeg_map_free(&poster->reasons);
	return !poster->rejected ||
	       eeg_fail(poster->job->trace,
			"%s: it rejected %" PRIu64 " of the spans",
			poster->job->url, poster->rejected);
}
