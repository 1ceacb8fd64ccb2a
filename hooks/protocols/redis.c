/* SPDX-License-Identifier: Apache-2.0 */
/* Redis's RESP2 and RESP3. ->count is how many elements the message still
 * lacks. */
#include "hooks/protocols/dialogue.h"

#include "hooks/protocols/redis_commands.h"

#define COMMAND_MAX 32
#define SIZE_MAX_BYTES (1ULL << 40)
#define IS_PUSHED 1
/* Of a request: its next element is what CLIENT is to do. */
#define IS_CLIENT 1

enum phase {
	ELEMENT,
	COMMAND_SIZE,
	COMMAND,
	SUBCOMMAND,
	VALUE,
};

static bool opens(struct eeg_dialogue *dialogue, const uint8_t *first,
		  size_t size)
{
	size_t end = 1;

	(void)dialogue;
	if (size >= strlen("PING\r\n") &&
	    !memcmp(first, "PING\r\n", strlen("PING\r\n")))
		return true;
	while (end < size && first[end] >= '0' && first[end] <= '9')
		end++;
	return end > 1 && end + 3 <= size && *first == '*' &&
	       !memcmp(first + end, "\r\n$", 3);
}

/* These get no answer, or several; or after them come messages that answer
 * nothing. */
static bool starts_stream(const char *command)
{
	static const char commands[][13] = { "SUBSCRIBE",    "PSUBSCRIBE",
					     "SSUBSCRIBE",   "UNSUBSCRIBE",
					     "PUNSUBSCRIBE", "SUNSUBSCRIBE",
					     "MONITOR",	     "SYNC",
					     "PSYNC",	     "REPLCONF" };

	for (size_t i = 0; i < sizeof(commands) / sizeof(*commands); i++)
		if (!strcmp(command, commands[i]))
			return true;
	return false;
}

/* Only a listed word is kept: a client may send a password in its place. */
static void note_command(struct eeg_parse *parse, const char *name,
			 size_t length)
{
	char word[COMMAND_MAX + sizeof("  ")] = " ";

	for (size_t i = 0; i < length; i++)
		word[i + 1] = name[i];
	word[length + 1] = ' ';
	if (strstr(redis_commands, word))
		eeg_note_operation(parse, name, length);
	else
		eeg_note_operation(parse, "OTHER", strlen("OTHER"));
}

static void take_command(struct eeg_parse *parse, struct eeg_parser *parser)
{
	char name[COMMAND_MAX + 1] = "";
	size_t length = 0;

	for (; length < COMMAND_MAX; length++) {
		char letter = parser->text[length];

		if (letter >= 'a' && letter <= 'z')
			letter += 'A' - 'a';
		if ((letter < 'A' || letter > 'Z') && letter != '.' &&
		    letter != '_' && letter != '-')
			break;
		name[length] = letter;
	}
	if (length && (!parser->text[length] || parser->text[length] == ' '))
		note_command(parse, name, length);
	else
		eeg_lose_framing(parse);
	if (starts_stream(name))
		eeg_lose_turns(parse);
	parser->flags = strcmp(name, "CLIENT") ? 0 : IS_CLIENT;
}

/* Of the line's string or collection. A null's is 0. */
static uint64_t size_in(struct eeg_parse *parse,
			const struct eeg_parser *parser)
{
	uint64_t size = 0;

	if (parser->text[1] == '-' ||
	    (eeg_read_digits(parser->text + 1, 10, &size) &&
	     size < SIZE_MAX_BYTES))
		return size;
	eeg_lose_framing(parse);
	return 0;
}

static void step_request(struct eeg_parse *parse, struct eeg_parser *parser)
{
	if (parser->phase >= COMMAND) {
		parser->flags = 0;
		if (parser->phase == COMMAND)
			take_command(parse, parser);
		else if (parser->phase == SUBCOMMAND &&
			 eeg_after_word(parser->text, "REPLY"))
			eeg_lose_turns(parse);
		parser->count--;
		eeg_expect(parser, ELEMENT, EEG_TAKE_LINE, 0);
	} else if (!parser->count && *parser->text == '*') {
		parser->count = size_in(parse, parser);
		eeg_expect(parser, parser->count ? COMMAND_SIZE : ELEMENT,
			   EEG_TAKE_LINE, 0);
	} else if (!parser->count) {
		/* Any other line could be a value that was met out of step. */
		if (!strcmp(parser->text, "PING"))
			take_command(parse, parser);
		else if (parser->length)
			eeg_lose_framing(parse);
		eeg_expect(parser, ELEMENT, EEG_TAKE_LINE, 0);
	} else if (*parser->text != '$') {
		eeg_lose_framing(parse);
	} else if (parser->phase == COMMAND_SIZE) {
		eeg_expect(parser, COMMAND, EEG_TAKE_LINE, 0);
	} else if ((parser->flags & IS_CLIENT) && !strcmp(parser->text, "$5")) {
		eeg_expect(parser, SUBCOMMAND, EEG_TAKE_BYTES,
			   strlen("REPLY\r\n"));
	} else {
		eeg_expect(parser, VALUE, EEG_TAKE_NOTHING,
			   size_in(parse, parser) + strlen("\r\n"));
	}
}

static void step_answer(struct eeg_parse *parse, struct eeg_parser *parser)
{
	char type = *parser->text;

	if (!parser->count) {
		parser->count = 1;
		parser->status = type == '-' || type == '!';
		parser->flags = type == '>' ? IS_PUSHED : 0;
	}
	if (parser->phase == ELEMENT &&
	    (!type || !strchr("+-:_#,($!=*~>%|", type))) {
		eeg_lose_framing(parse);
	} else if (type && strchr("$!=", type) && parser->text[1] != '-') {
		eeg_expect(parser, VALUE, EEG_TAKE_NOTHING,
			   size_in(parse, parser) + strlen("\r\n"));
		return;
	} else if (type && strchr("*~>", type)) {
		parser->count += size_in(parse, parser);
	} else if (type == '%' || type == '|') {
		/* Attributes stand before an element, and are not one. */
		parser->count += 2 * size_in(parse, parser) + (type == '|');
	}
	if (!--parser->count && !parser->flags)
		eeg_note_number(parse, EEG_ATTRIBUTE_status, parser->status);
	eeg_expect(parser, ELEMENT, EEG_TAKE_LINE, 0);
}

const struct eeg_grammar eeg_redis = { opens, step_request, step_answer };
