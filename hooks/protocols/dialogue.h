/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Following the messages on one connection, far enough to name each request and
 * to see each answer end. Bodies and values are stepped over unread.
 *
 * Nothing here allocates or calls the system. Threads that race on one
 * connection may confuse it, but cannot make it leave its own memory.
 */
#ifndef EEG_HOOKS_PROTOCOLS_DIALOGUE_H
#define EEG_HOOKS_PROTOCOLS_DIALOGUE_H

#include <string.h>

#include "format/attributes.h"

/* Of one call's bytes; what is stepped over does not count. */
#define EEG_INSPECTED_MAX (64 << 10)
#define EEG_OPERATION_MAX 120
#define EEG_SNIFFED_BYTES 16

enum eeg_taking {
	EEG_TAKE_LINE,
	EEG_TAKE_BYTES,
	EEG_TAKE_NOTHING,
};

/* One direction. */
struct eeg_parser {
	uint64_t left;	/* to take, unless it takes a line */
	uint64_t count; /* these four are the protocol's */
	uint16_t status;
	uint8_t phase;
	uint8_t flags;
	uint8_t taking;
	uint8_t length;
	uint64_t tail;	/* the last eight bytes of the line */
	char text[208]; /* its start, ended by a NUL */
	struct eeg_frames {
		uint32_t stream;
		uint32_t block_stream; /* not 0: its block of headers is open */
		uint32_t last_stream;  /* that was opened */
		uint8_t type;
		uint8_t padding;
		bool ends_stream;
		bool is_promise;
	} frames;
};

/* Zeroed is new. */
struct eeg_dialogue {
	uint8_t protocol; /* enum eeg_protocol */
	uint8_t tries;
	bool is_lost;
	bool receives_requests;
	bool received_last;
	uint8_t asked; /* these three are the protocol's */
	uint8_t answered;
	uint64_t bodiless;
	struct eeg_hpack *headers; /* one for each direction; without, HTTP/2's
				      requests get no names */
	struct eeg_parser requests, answers;
};

/* One call. Set the first five, and zero the rest. */
struct eeg_parse {
	struct eeg_dialogue *dialogue;
	bool receiving;
	uint8_t *out; /* for attributes */
	const uint8_t *end;
	bool wants_names; /* else only HTTP/2 is followed, by its frames' heads
			   */
	size_t inspected;
	bool has_named;
};

/* Give it up to EEG_SNIFFED_BYTES first. False if there is nothing to follow.
 */
bool eeg_parse_begin(struct eeg_parse *parse, const uint8_t *first,
		     size_t size);

/* `bytes` is NULL for those that never were in the program's memory. */
void eeg_parse_bytes(struct eeg_parse *parse, const uint8_t *bytes,
		     size_t size);

/* The rest is for the protocols. Each step takes in ->text, and says what to
 * take next. */
struct eeg_grammar {
	bool (*opens)(struct eeg_dialogue *dialogue, const uint8_t *first,
		      size_t size); /* it may turn ->receives_requests round */
	void (*step_request)(struct eeg_parse *parse,
			     struct eeg_parser *parser);
	void (*step_answer)(struct eeg_parse *parse, struct eeg_parser *parser);
};

extern const struct eeg_grammar eeg_http, eeg_redis, eeg_postgresql, eeg_http2;

static inline void eeg_expect(struct eeg_parser *parser, uint8_t phase,
			      enum eeg_taking taking, uint64_t size)
{
	parser->phase = phase;
	parser->taking = taking;
	parser->left = size;
	parser->length = 0;
	parser->tail = 0;
	parser->text[0] = '\0';
}

/* Whatever the case of `text`; `word` is in capitals. Gives what follows, or
 * NULL. */
const char *eeg_after_word(const char *text, const char *word);

/* False if it does not start with a digit, or is too large. */
bool eeg_read_digits(const char *text, unsigned base, uint64_t *number);

void eeg_note_operation(struct eeg_parse *parse, const char *name,
			size_t length);
void eeg_note_number(struct eeg_parse *parse, enum eeg_attribute_type type,
		     uint64_t number);
/* Nothing, if it is not a valid one. */
void eeg_note_traceparent(struct eeg_parse *parse, const char *value);
void eeg_note_numbers(struct eeg_parse *parse, enum eeg_attribute_type type,
		      const uint64_t *numbers, unsigned count);

/* For good, since a body could then be taken for a request. */
void eeg_lose_framing(struct eeg_parse *parse);
/* The same where what follows is not even turns of asking and answering. */
void eeg_lose_turns(struct eeg_parse *parse);

/* The length of the method of HTTP's that it starts with, before a space; or 0.
 */
size_t eeg_http_method(const char *text, size_t size);

#endif
