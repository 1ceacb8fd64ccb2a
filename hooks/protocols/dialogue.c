/* SPDX-License-Identifier: Apache-2.0 */
#include "hooks/protocols/dialogue.h"

/* A connection that was open already may be met in the middle of a message. */
#define TRIES_MAX 8
#define LOSS_BYTES 3

static const struct eeg_grammar *const grammars[EEG_PROTOCOLS] = {
	[EEG_PROTOCOL_HTTP] = &eeg_http,
	[EEG_PROTOCOL_REDIS] = &eeg_redis,
	[EEG_PROTOCOL_POSTGRESQL] = &eeg_postgresql,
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

void eeg_lose_framing(struct eeg_hearing *hearing)
{
	if (!hearing->dialogue->is_lost &&
	    hearing->end - hearing->out >= LOSS_BYTES)
		hearing->out = eeg_put_attribute(hearing->out,
						 EEG_ATTRIBUTE_unframed, 1);
	hearing->dialogue->is_lost = true;
}

static bool has_room(struct eeg_hearing *hearing, size_t size)
{
	if ((size_t)(hearing->end - hearing->out) < size + LOSS_BYTES)
		eeg_lose_framing(hearing);
	return !hearing->dialogue->is_lost;
}

void eeg_note_numbers(struct eeg_hearing *hearing, enum eeg_attribute_type type,
		      const uint64_t *numbers, unsigned count)
{
	if (has_room(hearing, EEG_ATTRIBUTE_MAX))
		hearing->out =
			eeg_put_numbers(hearing->out, type, numbers, count);
}

void eeg_note_status(struct eeg_hearing *hearing, uint64_t status)
{
	eeg_note_numbers(hearing, EEG_ATTRIBUTE_status, &status, 1);
}

void eeg_note_operation(struct eeg_hearing *hearing, const char *name,
			size_t length)
{
	uint64_t protocol = hearing->dialogue->protocol;

	if (!hearing->has_named)
		eeg_note_numbers(hearing, EEG_ATTRIBUTE_protocol, &protocol, 1);
	hearing->has_named = true;
	length = length < EEG_OPERATION_MAX ? length : EEG_OPERATION_MAX;
	if (has_room(hearing, 2 + length))
		hearing->out = eeg_put_text_attribute(
			hearing->out, EEG_ATTRIBUTE_operation, name, length);
}

bool eeg_hearing_begin(struct eeg_hearing *hearing, const uint8_t *first,
		       size_t size)
{
	struct eeg_dialogue *dialogue = hearing->dialogue;
	bool takes_turn = !dialogue->tries ||
			  dialogue->received_last != hearing->receiving;

	if (dialogue->protocol || dialogue->is_lost)
		return !dialogue->is_lost;
	dialogue->received_last = hearing->receiving;
	if (!takes_turn)
		return false;
	for (int protocol = 1; protocol < EEG_PROTOCOLS; protocol++) {
		if (grammars[protocol]->opens(dialogue, first, size)) {
			dialogue->receives_requests = hearing->receiving;
			dialogue->protocol = (uint8_t)protocol;
			return true;
		}
	}
	dialogue->is_lost = ++dialogue->tries >= TRIES_MAX;
	return false;
}

/* Returns whether that completes what is being taken. */
static bool take_byte(struct eeg_speech *speech, uint8_t byte)
{
	size_t length = speech->length;

	if (speech->taking == EEG_TAKE_LINE && (byte == '\r' || byte == '\n'))
		return byte == '\n';
	if (length + 1 < sizeof(speech->text)) {
		speech->text[length] = (char)byte;
		speech->text[length + 1] = '\0';
		speech->length = (uint8_t)(length + 1);
	}
	speech->tail = speech->tail << 8 | byte;
	return speech->taking == EEG_TAKE_BYTES && !--speech->left;
}

void eeg_hear(struct eeg_hearing *hearing, const uint8_t *bytes, size_t size)
{
	struct eeg_dialogue *dialogue = hearing->dialogue;
	const struct eeg_grammar *grammar =
		grammars[dialogue->protocol % EEG_PROTOCOLS];
	bool asks = hearing->receiving == dialogue->receives_requests;
	struct eeg_speech *speech =
		asks ? &dialogue->requests : &dialogue->answers;

	for (size_t at = 0; grammar && !dialogue->is_lost;) {
		bool is_complete =
			speech->taking != EEG_TAKE_LINE && !speech->left;

		if (!is_complete && at == size)
			return;
		if (++hearing->inspected > EEG_INSPECTED_MAX ||
		    (!is_complete && !bytes &&
		     speech->taking != EEG_TAKE_NOTHING)) {
			eeg_lose_framing(hearing);
		} else if (!is_complete && speech->taking == EEG_TAKE_NOTHING) {
			uint64_t left = speech->left;
			size_t skipped = left < size - at ? left : size - at;

			speech->left = left - skipped;
			at += skipped;
		} else if (is_complete ||
			   (bytes && take_byte(speech, bytes[at++]))) {
			(asks ? grammar->step_request :
				grammar->step_answer)(hearing, speech);
		}
	}
}
