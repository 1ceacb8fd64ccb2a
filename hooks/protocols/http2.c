/* SPDX-License-Identifier: Apache-2.0 */
/*
 * HTTP/2's frames (RFC 9113), and gRPC on them. A request lasts from its
 * HEADERS until the server ends that stream. ->count is what remains of a
 * frame's part of a block of headers.
 */
#include "hooks/protocols/hpack.h"

#define PREFACE_TEXT "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
#define HEAD_BYTES 9
#define SETTING_BYTES 6
#define PRIORITY_BYTES 5
#define PROMISE_BYTES 4
#define FRAGMENT_BYTES 128

enum phase {
	HEAD,
	PREFACE,
	PREFIX,
	FRAGMENT,
	REST,
};

enum type {
	DATA = 0,
	HEADERS = 1,
	RST_STREAM = 3,
	SETTINGS = 4,
	PUSH_PROMISE = 5,
	CONTINUATION = 9,
};

enum flag {
	END_STREAM = 0x1,
	END_HEADERS = 0x4,
	PADDED = 0x8,
	PRIORITY = 0x20,
};

/* A server may send its settings before it has read the preface. */
static bool opens(struct eeg_dialogue *dialogue, const uint8_t *first,
		  size_t size)
{
	bool is_servers = size >= HEAD_BYTES && !first[0] && !first[1] &&
			  first[2] % SETTING_BYTES == 0 &&
			  !memcmp(first + 3, "\4\0\0\0\0\0", HEAD_BYTES - 3);

	if (!is_servers &&
	    (size < HEAD_BYTES || memcmp(first, PREFACE_TEXT, HEAD_BYTES) != 0))
		return false;
	dialogue->receives_requests ^= is_servers;
	eeg_expect(&dialogue->requests, PREFACE, EEG_TAKE_BYTES,
		   strlen(PREFACE_TEXT));
	eeg_expect(&dialogue->answers, HEAD, EEG_TAKE_BYTES, HEAD_BYTES);
	return true;
}

static bool asks(const struct eeg_parse *parse, const struct eeg_parser *parser)
{
	return parser == &parse->dialogue->requests;
}

static struct eeg_hpack *hpack_of(const struct eeg_parse *parse,
				  const struct eeg_parser *parser)
{
	struct eeg_hpack *both = parse->dialogue->headers;

	return both ? both + !asks(parse, parser) : NULL;
}

static bool is_grpc(const struct eeg_hpack *hpack)
{
	return eeg_after_word(hpack->values[EEG_HEADER_CONTENT_TYPE],
			      "APPLICATION/GRPC");
}

static size_t append(char *name, size_t length, const char *text)
{
	for (size_t i = 0;
	     i + 1 < EEG_OPERATION_MAX && text[i] && length < EEG_OPERATION_MAX;
	     i++)
		name[length++] = text[i];
	return length;
}

static void name_request(struct eeg_parse *parse, const struct eeg_hpack *hpack)
{
	char name[EEG_OPERATION_MAX];
	size_t length = append(
		name, append(name, 0, hpack->values[EEG_HEADER_METHOD]), " ");

	eeg_note_number(parse, EEG_ATTRIBUTE_protocol,
			is_grpc(hpack) ? EEG_PROTOCOL_GRPC :
					 EEG_PROTOCOL_HTTP2);
	parse->has_named = true;
	if (is_grpc(hpack) || eeg_http_method(name, length) + 1 != length ||
	    length == 1)
		length = 0;
	if (*hpack->values[EEG_HEADER_PATH])
		eeg_note_operation(
			parse, name,
			append(name, length, hpack->values[EEG_HEADER_PATH]));
	eeg_note_traceparent(parse, hpack->values[EEG_HEADER_TRACEPARENT]);
}

static void note_status(struct eeg_parse *parse, const struct eeg_hpack *hpack,
			uint32_t stream)
{
	uint64_t status;

	if (eeg_read_digits(hpack->values[EEG_HEADER_GRPC_STATUS], 10,
			    &status) ||
	    (!is_grpc(hpack) &&
	     eeg_read_digits(hpack->values[EEG_HEADER_STATUS], 10, &status))) {
		eeg_note_number(parse, EEG_ATTRIBUTE_stream, stream);
		eeg_note_number(parse, EEG_ATTRIBUTE_status, status % 1000);
	}
}

static void end_block(struct eeg_parse *parse, struct eeg_parser *parser)
{
	struct eeg_frames *frames = &parser->frames;
	const struct eeg_hpack *hpack = hpack_of(parse, parser);
	uint32_t stream = frames->block_stream;

	frames->block_stream = 0;
	if (hpack && !eeg_hpack_end(hpack))
		eeg_lose_turns(parse);
	if (frames->is_promise || stream % 2 == 0)
		return;
	/* A client's later block on a stream is its trailers. */
	if (asks(parse, parser) && stream > frames->last_stream) {
		frames->last_stream = stream;
		eeg_note_number(parse, EEG_ATTRIBUTE_stream, stream);
		if (hpack)
			name_request(parse, hpack);
	} else if (!asks(parse, parser)) {
		if (hpack)
			note_status(parse, hpack, stream);
		if (frames->ends_stream)
			eeg_note_number(parse, EEG_ATTRIBUTE_stream_end,
					stream);
	}
}

static void expect_fragment(const struct eeg_parse *parse,
			    struct eeg_parser *parser)
{
	uint64_t size =
		parser->count < FRAGMENT_BYTES ? parser->count : FRAGMENT_BYTES;

	if (size && hpack_of(parse, parser)) {
		parser->count -= size;
		eeg_expect(parser, FRAGMENT, EEG_TAKE_BYTES, size);
	} else {
		eeg_expect(parser, REST, EEG_TAKE_NOTHING,
			   parser->count + parser->frames.padding);
	}
}

static void begin_block(struct eeg_parse *parse, struct eeg_parser *parser)
{
	struct eeg_frames *frames = &parser->frames;
	unsigned prefix = !!(parser->flags & PADDED) +
			  (frames->type == PUSH_PROMISE ? PROMISE_BYTES :
			   parser->flags & PRIORITY	? PRIORITY_BYTES :
							  0);

	if (!frames->stream || prefix > parser->count)
		eeg_lose_turns(parse);
	frames->block_stream = frames->stream;
	frames->is_promise = frames->type == PUSH_PROMISE;
	frames->ends_stream = parser->flags & END_STREAM;
	parser->count -= prefix;
	if (hpack_of(parse, parser))
		eeg_hpack_begin(hpack_of(parse, parser));
	eeg_expect(parser, PREFIX, EEG_TAKE_BYTES, prefix);
}

static void take_head(struct eeg_parse *parse, struct eeg_parser *parser)
{
	const uint8_t *head = (const uint8_t *)parser->text;
	struct eeg_frames *frames = &parser->frames;

	parser->count =
		(uint32_t)head[0] << 16 | (uint32_t)head[1] << 8 | head[2];
	parser->flags = head[4];
	frames->type = head[3];
	frames->stream = (uint32_t)parser->tail & INT32_MAX;
	frames->padding = 0;
	if (frames->type == CONTINUATION ?
		    !frames->stream || frames->stream != frames->block_stream :
		    frames->block_stream)
		eeg_lose_turns(parse);
	if (frames->type == HEADERS || frames->type == PUSH_PROMISE)
		begin_block(parse, parser);
	else if (frames->type == CONTINUATION)
		expect_fragment(parse, parser);
	else
		eeg_expect(parser, REST, EEG_TAKE_NOTHING, parser->count);
}

static void end_frame(struct eeg_parse *parse, struct eeg_parser *parser)
{
	const struct eeg_frames *frames = &parser->frames;

	if (frames->block_stream && (parser->flags & END_HEADERS))
		end_block(parse, parser);
	else if (frames->type == RST_STREAM)
		eeg_note_number(parse, EEG_ATTRIBUTE_stream_reset,
				frames->stream);
	else if (frames->type == DATA && (parser->flags & END_STREAM) &&
		 !asks(parse, parser))
		eeg_note_number(parse, EEG_ATTRIBUTE_stream_end,
				frames->stream);
}

static void step(struct eeg_parse *parse, struct eeg_parser *parser)
{
	struct eeg_hpack *hpack = hpack_of(parse, parser);

	if (parser->phase == HEAD) {
		take_head(parse, parser);
	} else if (parser->phase == PREFIX) {
		parser->frames.padding =
			parser->flags & PADDED ? (uint8_t)*parser->text : 0;
		if (parser->frames.padding > parser->count)
			eeg_lose_turns(parse);
		parser->count -= parser->frames.padding;
		expect_fragment(parse, parser);
	} else if (parser->phase == FRAGMENT) {
		for (size_t i = 0;
		     hpack && i < parser->length && i < FRAGMENT_BYTES; i++)
			if (!eeg_hpack_take(hpack, (uint8_t)parser->text[i]))
				eeg_lose_turns(parse);
		expect_fragment(parse, parser);
	} else {
		if (parser->phase == REST)
			end_frame(parse, parser);
		else if (strcmp(parser->text, PREFACE_TEXT) != 0)
			eeg_lose_framing(parse);
		else
			eeg_note_number(parse, EEG_ATTRIBUTE_multiplexed,
					EEG_MULTIPLEXED);
		eeg_expect(parser, HEAD, EEG_TAKE_BYTES, HEAD_BYTES);
	}
}

const struct eeg_grammar eeg_http2 = { opens, step, step };
