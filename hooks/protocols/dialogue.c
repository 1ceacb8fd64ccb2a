/* SPDX-License-Identifier: Apache-2.0 */
#include "hooks/protocols/dialogue.h"

/* A connection that was open already may be met in the middle of a message. */
#define TRIES_MAX 8
#define LOSS_BYTES 6
#define SWITCHING "HTTP/1.1 101 "

static const struct eeg_grammar *const grammars[EEG_PROTOCOLS] = {
	[EEG_PROTOCOL_HTTP] = &eeg_http,
	[EEG_PROTOCOL_REDIS] = &eeg_redis,
	[EEG_PROTOCOL_POSTGRESQL] = &eeg_postgresql,
	[EEG_PROTOCOL_HTTP2] = &eeg_http2,
};

static int capital(char letter)
{
	return letter >= 'a' && letter <= 'z' ? letter - 'a' + 'A' : letter;
}

const char *eeg_after_word(const char *text, const char *word)
{
	for (; *word; text++, word++)
		if (capital(*text) != *word)
			return NULL;
	return text;
}

bool eeg_read_digits(const char *text, unsigned base, uint64_t *number)
{
	const char *next = text;

	for (*number = 0;; next++) {
		int letter = capital(*next);
		unsigned digit = letter >= '0' && letter <= '9' ?
					 (unsigned)letter - '0' :
				 letter >= 'A' ? (unsigned)letter - 'A' + 10 :
						 base;

		if (digit >= base)
			return next > text;
		if (*number > (UINT64_MAX - digit) / base)
			return false;
		*number = *number * base + digit;
	}
}

void eeg_lose_framing(struct eeg_parse *parse)
{
	if (!parse->dialogue->is_lost && parse->end - parse->out >= LOSS_BYTES)
		parse->out = eeg_put_attribute(parse->out,
					       EEG_ATTRIBUTE_unframed, 1);
	parse->dialogue->is_lost = true;
}

void eeg_lose_turns(struct eeg_parse *parse)
{
	if (!parse->dialogue->is_lost && parse->end - parse->out >= LOSS_BYTES)
		parse->out = eeg_put_attribute(
			eeg_put_attribute(parse->out, EEG_ATTRIBUTE_unframed,
					  1),
			EEG_ATTRIBUTE_multiplexed, EEG_MULTIPLEXED);
	parse->dialogue->is_lost = true;
}

static bool has_room(struct eeg_parse *parse, size_t size)
{
	if ((size_t)(parse->end - parse->out) < size + LOSS_BYTES)
		eeg_lose_framing(parse);
	return !parse->dialogue->is_lost;
}

void eeg_note_numbers(struct eeg_parse *parse, enum eeg_attribute_type type,
		      const uint64_t *numbers, unsigned count)
{
	if (has_room(parse, EEG_ATTRIBUTE_MAX))
		parse->out = eeg_put_numbers(parse->out, type, numbers, count);
}

void eeg_note_number(struct eeg_parse *parse, enum eeg_attribute_type type,
		     uint64_t number)
{
	eeg_note_numbers(parse, type, &number, 1);
}

void eeg_note_operation(struct eeg_parse *parse, const char *name,
			size_t length)
{
	uint64_t protocol = parse->dialogue->protocol;

	if (!parse->has_named)
		eeg_note_numbers(parse, EEG_ATTRIBUTE_protocol, &protocol, 1);
	parse->has_named = true;
	length = length < EEG_OPERATION_MAX ? length : EEG_OPERATION_MAX;
	if (has_room(parse, 2 + length))
		parse->out = eeg_put_text_attribute(
			parse->out, EEG_ATTRIBUTE_operation, name, length);
}

/* Of a connection that was open already: HTTP/2's HEADERS, whole, on a client's
 * stream. */
static bool is_headers_frame(const uint8_t *first, size_t size)
{
	return size > 9 && !first[0] && first[1] < 0x40 &&
	       (first[1] | first[2]) && first[3] == 1 &&
	       (first[4] & ~0x29) == 4 && first[5] < 0x80 && first[8] % 2;
}

bool eeg_parse_begin(struct eeg_parse *parse, const uint8_t *first, size_t size)
{
	struct eeg_dialogue *dialogue = parse->dialogue;
	bool takes_turn =
		!dialogue->tries || dialogue->received_last != parse->receiving;

	if (dialogue->protocol || dialogue->is_lost)
		return !dialogue->is_lost;
	dialogue->received_last = parse->receiving;
	if (!takes_turn)
		return false;
	dialogue->receives_requests = parse->receiving;
	for (int protocol = parse->wants_names ? 1 : EEG_PROTOCOL_HTTP2;
	     protocol <= EEG_PROTOCOL_HTTP2; protocol++) {
		if (grammars[protocol]->opens(dialogue, first, size)) {
			dialogue->protocol = (uint8_t)protocol;
			return true;
		}
	}
	if (is_headers_frame(first, size) ||
	    (size >= strlen(SWITCHING) &&
	     !memcmp(first, SWITCHING, strlen(SWITCHING))))
		eeg_lose_turns(parse);
	dialogue->is_lost |= ++dialogue->tries >= TRIES_MAX;
	return false;
}

/* Returns whether that completes what is being taken. */
static bool take_byte(struct eeg_parser *parser, uint8_t byte)
{
	size_t length = parser->length;

	if (parser->taking == EEG_TAKE_LINE && (byte == '\r' || byte == '\n'))
		return byte == '\n';
	if (length + 1 < sizeof(parser->text)) {
		parser->text[length] = (char)byte;
		parser->text[length + 1] = '\0';
		parser->length = (uint8_t)(length + 1);
	}
	parser->tail = parser->tail << 8 | byte;
	return parser->taking == EEG_TAKE_BYTES && !--parser->left;
}

void eeg_parse_bytes(struct eeg_parse *parse, const uint8_t *bytes, size_t size)
{
	struct eeg_dialogue *dialogue = parse->dialogue;
	const struct eeg_grammar *grammar =
		grammars[dialogue->protocol % EEG_PROTOCOLS];
	bool asks = parse->receiving == dialogue->receives_requests;
	struct eeg_parser *parser =
		asks ? &dialogue->requests : &dialogue->answers;

	for (size_t at = 0; grammar && !dialogue->is_lost;) {
		bool is_complete =
			parser->taking != EEG_TAKE_LINE && !parser->left;

		if (!is_complete && at == size)
			return;
		if (++parse->inspected > EEG_INSPECTED_MAX ||
		    (!is_complete && !bytes &&
		     parser->taking != EEG_TAKE_NOTHING)) {
			eeg_lose_framing(parse);
		} else if (!is_complete && parser->taking == EEG_TAKE_NOTHING) {
			uint64_t left = parser->left;
			size_t skipped = left < size - at ? left : size - at;

			parser->left = left - skipped;
			at += skipped;
		} else if (is_complete ||
			   (bytes && take_byte(parser, bytes[at++]))) {
			(asks ? grammar->step_request :
				grammar->step_answer)(parse, parser);
		}
	}
}
