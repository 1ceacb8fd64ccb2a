/* SPDX-License-Identifier: Apache-2.0 */
/* HTTP/1.0 and 1.1, framed as RFC 9112 says, and W3C's traceparent header. */
#include "hooks/protocols/dialogue.h"

#include "hooks/protocols/route.h"

#define VERSION_TAIL 0x485454502f312eULL /* "HTTP/1." */
#define OUTSTANDING_MAX 64

enum phase {
	FIRST_LINE,
	HEADER,
	BODY,
	CHUNK_SIZE,
	CHUNK,
	TRAILER,
};

enum flag {
	HAS_LENGTH = 1,
	IS_CHUNKED = 2,
	IS_TUNNEL = 4,
};

size_t eeg_http_method(const char *text, size_t size)
{
	static const char methods[][10] = {
		"GET",	   "POST",    "PUT",   "HEAD",	"DELETE",   "PATCH",
		"OPTIONS", "CONNECT", "TRACE", "QUERY", "PROPFIND", "PROPPATCH",
		"MKCOL",   "COPY",    "MOVE",  "LOCK",	"UNLOCK",   "PURGE"
	};

	for (size_t i = 0; i < sizeof(methods) / sizeof(*methods); i++) {
		size_t length = strlen(methods[i]);

		if (size > length && !memcmp(text, methods[i], length) &&
		    text[length] == ' ')
			return length;
	}
	return 0;
}

static bool opens(struct eeg_dialogue *dialogue, const uint8_t *first,
		  size_t size)
{
	(void)dialogue;
	return eeg_http_method((const char *)first, size);
}

/* Not if a slash in a password has ended it early, as in "me:pass/word@host".
 */
static bool is_whole_authority(const char *text, size_t length)
{
	size_t end = length;

	while (end && !strchr(":@]", text[end - 1]))
		end--;
	return !end || text[end - 1] != ':' ||
	       strspn(text + end, "0123456789") == length - end;
}

/* A proxy is sent a whole URL, which may hold a password. */
static const char *path_in(const char *target)
{
	const char *host = eeg_after_word(target, "HTTP://");

	if (!host)
		host = eeg_after_word(target, "HTTPS://");
	if (host) {
		target = host + strcspn(host, "/?# ");
		if (!is_whole_authority(host, (size_t)(target - host)))
			return "";
	}
	return *target == '/' ? target : "";
}

static void take_request_line(struct eeg_parse *parse,
			      struct eeg_parser *parser)
{
	struct eeg_dialogue *dialogue = parse->dialogue;
	size_t method = eeg_http_method(parser->text, strlen(parser->text)),
	       length = 0;
	uint64_t turn = 1ULL << dialogue->asked++ % OUTSTANDING_MAX;
	char name[EEG_OPERATION_MAX];
	const char *path = path_in(parser->text + method + 1);
	/* A session's id may follow a semicolon. */
	size_t path_length = strcspn(path, "?#; ");

	if (!method || parser->tail >> 8 != VERSION_TAIL ||
	    (uint8_t)(dialogue->asked - dialogue->answered) > OUTSTANDING_MAX) {
		eeg_lose_framing(parse);
		return;
	}
	for (; length < method + !!*path; length++)
		name[length] = parser->text[length];
	length += eeg_put_route(name + length, sizeof(name) - length, path,
				path_length, !path[path_length]);
	eeg_note_operation(parse, name, length);
	dialogue->bodiless &= ~turn;
	dialogue->bodiless |= eeg_after_word(parser->text, "HEAD ") ? turn : 0;
	parser->flags =
		eeg_after_word(parser->text, "CONNECT ") ? IS_TUNNEL : 0;
	parser->count = 0;
	eeg_expect(parser, HEADER, EEG_TAKE_LINE, 0);
}

static bool read_id(const char *text, uint64_t *id)
{
	char digits[17] = "";

	for (size_t i = 0; i + 1 < sizeof(digits); i++)
		digits[i] = text[i];
	return strspn(digits, "0123456789abcdef") + 1 == sizeof(digits) &&
	       eeg_read_digits(digits, 16, id);
}

/* As in 00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01. */
void eeg_note_traceparent(struct eeg_parse *parse, const char *value)
{
	uint64_t ids[3];

	if (strspn(value, "0123456789abcdef-") >= 55 &&
	    !eeg_after_word(value, "FF") && value[2] == '-' &&
	    value[35] == '-' && value[52] == '-' &&
	    read_id(value + 3, &ids[0]) && read_id(value + 19, &ids[1]) &&
	    read_id(value + 36, &ids[2]) && (ids[0] | ids[1]) && ids[2])
		eeg_note_numbers(parse, EEG_ATTRIBUTE_traceparent, ids, 3);
}

static const char *value_of(const struct eeg_parser *parser, const char *header)
{
	const char *value = eeg_after_word(parser->text, header);

	return value ? value + strspn(value, " \t") : NULL;
}

static void take_header(struct eeg_parse *parse, struct eeg_parser *parser)
{
	const char *length = value_of(parser, "CONTENT-LENGTH:"),
		   *parent = value_of(parser, "TRACEPARENT:"),
		   *coding = value_of(parser, "TRANSFER-ENCODING:");

	if ((length && !eeg_read_digits(length, 10, &parser->count)) ||
	    (coding && !eeg_after_word(coding, "CHUNKED")))
		eeg_lose_framing(parse);
	if (parent && parser == &parse->dialogue->requests)
		eeg_note_traceparent(parse, parent);
	parser->flags |= (length ? HAS_LENGTH : 0) | (coding ? IS_CHUNKED : 0);
	eeg_expect(parser, HEADER, EEG_TAKE_LINE, 0);
}

static void begin_body(struct eeg_parser *parser)
{
	if (parser->flags & IS_CHUNKED)
		eeg_expect(parser, CHUNK_SIZE, EEG_TAKE_LINE, 0);
	else
		eeg_expect(parser, BODY, EEG_TAKE_NOTHING, parser->count);
}

/* Returns whether the message has ended. */
static bool step_body(struct eeg_parse *parse, struct eeg_parser *parser)
{
	bool has_ended = parser->phase == BODY ||
			 (parser->phase == TRAILER && !parser->length);
	uint64_t size = 0;

	if (parser->phase == CHUNK_SIZE &&
	    (!eeg_read_digits(parser->text, 16, &size) || size > INT64_MAX))
		eeg_lose_framing(parse);
	if (size)
		eeg_expect(parser, CHUNK, EEG_TAKE_NOTHING,
			   size + strlen("\r\n"));
	else
		eeg_expect(parser,
			   has_ended		  ? FIRST_LINE :
			   parser->phase == CHUNK ? CHUNK_SIZE :
						    TRAILER,
			   EEG_TAKE_LINE, 0);
	return has_ended;
}

static void step_request(struct eeg_parse *parse, struct eeg_parser *parser)
{
	if (parser->phase == FIRST_LINE && parser->length)
		take_request_line(parse, parser);
	else if (parser->phase == HEADER && parser->length)
		take_header(parse, parser);
	else if (parser->phase == HEADER && (parser->flags & IS_TUNNEL))
		eeg_lose_turns(parse);
	else if (parser->phase == HEADER)
		begin_body(parser);
	else if (parser->phase != FIRST_LINE)
		step_body(parse, parser);
}

static void take_status_line(struct eeg_parse *parse, struct eeg_parser *parser)
{
	uint64_t status = 0;

	if (!eeg_after_word(parser->text, "HTTP/1.") ||
	    parser->length < strlen("HTTP/1.1 200") ||
	    !eeg_read_digits(parser->text + strlen("HTTP/1.1 "), 10, &status) ||
	    status < 100 || status > 999)
		eeg_lose_framing(parse);
	parser->status = (uint16_t)status;
	parser->count = parser->flags = 0;
	eeg_expect(parser, HEADER, EEG_TAKE_LINE, 0);
}

static void end_answers_head(struct eeg_parse *parse, struct eeg_parser *parser)
{
	struct eeg_dialogue *dialogue = parse->dialogue;
	bool switches = parser->status == 101;
	bool is_bodiless =
		parser->status == 204 || parser->status == 304 ||
		(dialogue->bodiless >> dialogue->answered % OUTSTANDING_MAX &
		 1);

	if (parser->status < 200 && !switches) {
		eeg_expect(parser, FIRST_LINE, EEG_TAKE_LINE, 0);
		return;
	}
	dialogue->answered++;
	if (switches || (!is_bodiless && !parser->flags)) {
		/* What follows lasts until the connection closes. */
		eeg_note_number(parse, EEG_ATTRIBUTE_status, parser->status);
		(switches ? eeg_lose_turns : eeg_lose_framing)(parse);
	} else if (is_bodiless) {
		eeg_expect(parser, BODY, EEG_TAKE_NOTHING, 0);
	} else {
		begin_body(parser);
	}
}

static void step_answer(struct eeg_parse *parse, struct eeg_parser *parser)
{
	if (parser->phase == FIRST_LINE)
		take_status_line(parse, parser);
	else if (parser->phase == HEADER && parser->length)
		take_header(parse, parser);
	else if (parser->phase == HEADER)
		end_answers_head(parse, parser);
	else if (step_body(parse, parser))
		eeg_note_number(parse, EEG_ATTRIBUTE_status, parser->status);
}

const struct eeg_grammar eeg_http = { opens, step_request, step_answer };
