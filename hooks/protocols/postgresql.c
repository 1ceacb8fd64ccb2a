/* SPDX-License-Identifier: Apache-2.0 */
/* PostgreSQL's protocol 3. A request lasts to a ReadyForQuery. ->count is what
 * remains of a message. */
#include "hooks/protocols/dialogue.h"

#define OPENING_BYTES 8
#define HEAD_BYTES 5
#define STATEMENT_BYTES 100
#define MAJOR_VERSION 3
#define SSL_REQUEST 80877103
#define GSS_REQUEST 80877104
#define OPENING_MAX 10000

enum phase {
	HEAD,
	OPENING,
	STATEMENT,
	REST,
};

enum flag {
	IS_NAMED = 1,  /* the messages since the last Sync */
	IS_SIMPLE = 2, /* this message is a whole request */
	IS_READY = 4,  /* this message ends an answer */
	IS_SYNCED = 8, /* the last request was of the extended protocol, and has
			  had its Sync */
	IS_COPYING = 16, /* the server takes such a request's rows */
};

static uint32_t number_at(const void *place)
{
	const uint8_t *bytes = place;

	return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 |
	       (uint32_t)bytes[2] << 8 | bytes[3];
}

static bool asks_for_encryption(const void *opening)
{
	uint32_t code = number_at((const char *)opening + 4);

	return number_at(opening) == OPENING_BYTES &&
	       (code == SSL_REQUEST || code == GSS_REQUEST);
}

static bool is_startup(const void *opening)
{
	return number_at(opening) > OPENING_BYTES &&
	       number_at(opening) <= OPENING_MAX &&
	       number_at((const char *)opening + 4) >> 16 == MAJOR_VERSION;
}

static bool opens(struct eeg_dialogue *dialogue, const uint8_t *first,
		  size_t size)
{
	bool is_opening = size >= OPENING_BYTES &&
			  (asks_for_encryption(first) || is_startup(first));

	if (!is_opening &&
	    (size < OPENING_BYTES || !first[0] || !strchr("QPB", first[0]) ||
	     first[1] || first[2] || number_at(first + 1) < HEAD_BYTES))
		return false;
	eeg_expect(&dialogue->requests, is_opening ? OPENING : HEAD,
		   EEG_TAKE_BYTES, is_opening ? OPENING_BYTES : HEAD_BYTES);
	eeg_expect(&dialogue->answers, HEAD, EEG_TAKE_BYTES, HEAD_BYTES);
	return true;
}

static void name_request(struct eeg_parse *parse, struct eeg_parser *parser,
			 const char *name)
{
	if (!(parser->flags & IS_NAMED)) {
		eeg_note_operation(parse, name, strlen(name));
		parse->dialogue->asked++;
	}
	parser->flags = (parser->flags & ~IS_SYNCED) | IS_NAMED;
}

static void take_opening(struct eeg_parse *parse, struct eeg_parser *parser)
{
	name_request(parse, parser, "STARTUP");
	if (asks_for_encryption(parser->text)) {
		eeg_expect(&parse->dialogue->answers, OPENING, EEG_TAKE_BYTES,
			   1);
		eeg_expect(parser, OPENING, EEG_TAKE_BYTES, OPENING_BYTES);
	} else if (is_startup(parser->text)) {
		parser->flags = 0;
		eeg_expect(parser, REST, EEG_TAKE_NOTHING,
			   number_at(parser->text) - OPENING_BYTES);
	} else {
		eeg_lose_framing(parse);
	}
}

/* Only a word of this list is kept, never the statement's own text. */
static const char *keyword_of(const char *statement)
{
	static const char keywords[][10] = {
		"SELECT",  "INSERT",	"UPDATE",  "DELETE",   "BEGIN",
		"START",   "COMMIT",	"END",	   "ROLLBACK", "WITH",
		"COPY",	   "CREATE",	"DROP",	   "ALTER",    "SET",
		"SHOW",	   "CALL",	"MERGE",   "VACUUM",   "ANALYZE",
		"EXPLAIN", "TRUNCATE",	"PREPARE", "EXECUTE",  "FETCH",
		"LOCK",	   "SAVEPOINT", "DO"
	};

	statement += strspn(statement, " \t\r\n(");
	for (size_t i = 0; i < sizeof(keywords) / sizeof(*keywords); i++) {
		const char *rest = eeg_after_word(statement, keywords[i]);

		if (rest && *rest < 'A')
			return keywords[i];
	}
	return "QUERY";
}

static void take_statement(struct eeg_parse *parse, struct eeg_parser *parser)
{
	/* A Parse starts with the statement's name. */
	size_t start = parser->flags & IS_SIMPLE ?
			       0 :
			       strnlen(parser->text, STATEMENT_BYTES) + 1;

	name_request(
		parse, parser,
		keyword_of(start < parser->length ? parser->text + start : ""));
	if (parser->flags & IS_SIMPLE)
		parser->flags = 0;
	eeg_expect(parser, REST, EEG_TAKE_NOTHING, parser->count);
}

/* The size of the message's body. */
static uint64_t take_head(struct eeg_parse *parse,
			  const struct eeg_parser *parser, const char *types)
{
	uint32_t size = number_at(parser->text + 1);

	if (*parser->text && strchr(types, *parser->text) &&
	    size >= sizeof(size) && size <= INT32_MAX)
		return size - sizeof(size);
	eeg_lose_framing(parse);
	return 0;
}

/*
 * The server ignores a Sync while it takes rows. So the one that libpq sends
 * with its Execute ends nothing, and the request lasts until the next:
 *
 *   Parse Bind Execute Sync | CopyInResponse | CopyData... CopyDone Sync |
 * Ready
 *
 * False if it is not certain how many answers will come.
 */
static bool follow_copy(struct eeg_dialogue *dialogue, char type)
{
	struct eeg_parser *parser = &dialogue->requests;
	bool is_rows = type == 'd' || type == 'c' || type == 'f';

	if (is_rows && (parser->flags & IS_SYNCED)) {
		if (!(dialogue->answers.flags & IS_COPYING) ||
		    (uint8_t)(dialogue->asked - dialogue->answered) != 1)
			return false;
		parser->flags = IS_NAMED | IS_COPYING;
	}
	if (type == 'c' || type == 'f')
		parser->flags &= ~IS_COPYING;
	/* If the copy has failed meanwhile, this one counts after all. */
	if (type == 'S' && !(parser->flags & IS_NAMED) &&
	    (dialogue->answers.flags & IS_COPYING))
		return false;
	return type != 'S' || !(parser->flags & IS_COPYING);
}

static void take_requests_head(struct eeg_parse *parse,
			       struct eeg_parser *parser)
{
	uint64_t size = take_head(parse, parser, "BCDEFHPQSXcdfp");
	char type = *parser->text;

	/* After an error, the server would drop a query that comes before the
	 * Sync. */
	if (!follow_copy(parse->dialogue, type) ||
	    ((type == 'Q' || type == 'F') && (parser->flags & IS_NAMED)))
		eeg_lose_framing(parse);
	if (type == 'Q' || type == 'P') {
		parser->flags |= type == 'Q' ? IS_SIMPLE : 0;
		parser->count =
			size > STATEMENT_BYTES ? size - STATEMENT_BYTES : 0;
		eeg_expect(parser, STATEMENT, EEG_TAKE_BYTES,
			   size - parser->count);
		return;
	}
	if (type == 'B' || type == 'E' || type == 'F' || type == 'S')
		name_request(parse, parser, type == 'S' ? "SYNC" : "EXECUTE");
	if (type == 'F' || type == 'S')
		parser->flags = type == 'S' ? IS_SYNCED : 0;
	eeg_expect(parser, REST, EEG_TAKE_NOTHING, size);
}

static void step_request(struct eeg_parse *parse, struct eeg_parser *parser)
{
	if (parser->phase == OPENING)
		take_opening(parse, parser);
	else if (parser->phase == HEAD)
		take_requests_head(parse, parser);
	else if (parser->phase == STATEMENT)
		take_statement(parse, parser);
	else
		eeg_expect(parser, HEAD, EEG_TAKE_BYTES, HEAD_BYTES);
}

static void step_answer(struct eeg_parse *parse, struct eeg_parser *parser)
{
	if (parser->phase == HEAD) {
		parser->status |= *parser->text == 'E';
		parser->flags = *parser->text == 'Z' ? IS_READY :
				*parser->text == 'G' ? IS_COPYING :
						       parser->flags;
		eeg_expect(parser, REST, EEG_TAKE_NOTHING,
			   take_head(parse, parser, "123ACDEGHIKNRSTVZcdnstv"));
		return;
	}
	if (parser->phase == OPENING && *parser->text != 'N')
		eeg_lose_framing(parse);
	if ((parser->flags & IS_READY) &&
	    parse->dialogue->answered++ == parse->dialogue->asked)
		eeg_lose_framing(parse);
	if (parser->flags & IS_READY) {
		eeg_note_number(parse, EEG_ATTRIBUTE_status, parser->status);
		parser->status = parser->flags = 0;
	}
	eeg_expect(parser, HEAD, EEG_TAKE_BYTES, HEAD_BYTES);
}

const struct eeg_grammar eeg_postgresql = { opens, step_request, step_answer };
