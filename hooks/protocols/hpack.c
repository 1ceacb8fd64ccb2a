/* SPDX-License-Identifier: Apache-2.0 */
#include "hooks/protocols/hpack.h"

#include "hooks/protocols/route.h"

#define STATIC_ENTRIES 61
#define SHIFT_MAX 21
#define CODE_BITS_MAX 15

enum phase {
	FIELD,
	INDEX,
	NAME_SIZE,
	NAME_SIZE_REST,
	NAME,
	VALUE_SIZE,
	VALUE_SIZE_REST,
	VALUE,
};

enum form {
	INDEXED,
	ADDED, /* a literal, which joins the table */
	LITERAL,
	RESIZE,
};

/* Text has no use for the longer codes, so a string ends at one. */
static void take_bit(struct eeg_hpack *hpack, unsigned bit)
{
	/* Appendix B's code is canonical: so many of each length, in this
	 * order. */
	static const uint8_t counts[CODE_BITS_MAX + 1] = { 0,  0,  0, 0, 0, 10,
							   26, 32, 6, 0, 5, 3,
							   2,  6,  2, 3 };
	static const char letters[] =
		"012aceiost "
		"%-./"
		"3456789=A_bdfghlmnpru:BCDEFGHIJKLMNOPQRSTUVWYjkqvwxyz&*,;XZ!"
		"\"()?'+|#>\0$@[]~^}<`{";
	uint32_t first = 0, index = 0, bits = ++hpack->code_bits,
		 length = hpack->length;

	hpack->code = hpack->code << 1 | bit;
	if (bits > CODE_BITS_MAX || length + 1 >= sizeof(hpack->text)) {
		hpack->is_cut = true;
		return;
	}
	for (uint32_t shorter = 1; shorter < bits; shorter++) {
		first = (first + counts[shorter]) << 1;
		index += counts[shorter];
	}
	first = hpack->code - first;
	if (first >= counts[bits])
		return;
	hpack->text[length] = letters[index + first];
	hpack->length = (uint8_t)(length + 1);
	hpack->code = hpack->code_bits = 0;
}

static void take_letter(struct eeg_hpack *hpack, uint8_t byte)
{
	size_t length = hpack->length;

	if (hpack->is_coded) {
		for (int bit = 7; bit >= 0 && !hpack->is_cut; bit--)
			take_bit(hpack, byte >> bit & 1);
	} else if (length + 1 < sizeof(hpack->text)) {
		hpack->text[length] = (char)byte;
		hpack->length = (uint8_t)(length + 1);
	} else {
		hpack->is_cut = true;
	}
}

static void set_value(struct eeg_hpack *hpack, unsigned header,
		      const char *text)
{
	char *value = hpack->values[header % EEG_HEADERS];
	size_t length = strnlen(text, EEG_OPERATION_MAX - 1);

	for (size_t i = 0; i < length; i++)
		value[i] = text[i];
	value[length] = '\0';
}

static void look_up(struct eeg_hpack *hpack, uint32_t index, bool with_value)
{
	static const struct {
		uint8_t header;
		char value[12];
	} fixed[] = {
		[2] = { EEG_HEADER_METHOD, "GET" },
		{ EEG_HEADER_METHOD, "POST" },
		{ EEG_HEADER_PATH, "/" },
		{ EEG_HEADER_PATH, "/index.html" },
		[8] = { EEG_HEADER_STATUS, "200" },
		{ EEG_HEADER_STATUS, "204" },
		{ EEG_HEADER_STATUS, "206" },
		{ EEG_HEADER_STATUS, "304" },
		{ EEG_HEADER_STATUS, "400" },
		{ EEG_HEADER_STATUS, "404" },
		{ EEG_HEADER_STATUS, "500" },
		[31] = { EEG_HEADER_CONTENT_TYPE, "" },
	};
	uint32_t age = index - STATIC_ENTRIES;
	struct eeg_hpack_entry entry = { 0 };
	char text[EEG_OPERATION_MAX] = "";

	if (index > STATIC_ENTRIES && age <= EEG_HPACK_ENTRIES &&
	    age <= hpack->entry_count)
		entry = hpack->entries[(hpack->entry_count - age) %
				       EEG_HPACK_ENTRIES];
	else if (index < sizeof(fixed) / sizeof(*fixed))
		entry.header = fixed[index].header;
	hpack->header = entry.header;
	if (!with_value || !entry.header)
		return;
	for (size_t i = 0;
	     (uint16_t)(hpack->text_count - entry.start) <= EEG_HPACK_TEXT &&
	     i < entry.length && i + 1 < sizeof(text);
	     i++)
		text[i] = hpack->texts[(entry.start + i) % EEG_HPACK_TEXT];
	set_value(hpack, entry.header,
		  index > STATIC_ENTRIES ? text : fixed[index].value);
}

static uint8_t header_named(const char *name)
{
	static const char names[EEG_HEADERS][13] = {
		"",	      ":method",     ":path",
		":status",    "grpc-status", "content-type",
		"traceparent"
	};

	for (int header = 1; header < EEG_HEADERS; header++)
		if (!strcmp(name, names[header]))
			return (uint8_t)header;
	return EEG_HEADER_OTHER;
}

static void end_value(struct eeg_hpack *hpack)
{
	unsigned header = hpack->header % EEG_HEADERS;
	const char *value = hpack->values[header];
	/* A session's id may follow a semicolon. */
	size_t length = strcspn(hpack->text, "?#; ");
	char route[EEG_OPERATION_MAX] = "";

	if (header == EEG_HEADER_PATH && *hpack->text == '/')
		route[eeg_put_route(
			route, sizeof(route) - 1, hpack->text, length,
			hpack->is_cut && !hpack->text[length])] = '\0';
	set_value(hpack, header,
		  header == EEG_HEADER_PATH || !header ? route : hpack->text);
	if (hpack->form != ADDED)
		return;
	length = strnlen(value, EEG_OPERATION_MAX - 1);
	hpack->entries[hpack->entry_count++ % EEG_HPACK_ENTRIES] =
		(struct eeg_hpack_entry){ (uint16_t)hpack->text_count,
					  (uint8_t)length, (uint8_t)header };
	for (size_t i = 0; i < length; i++)
		hpack->texts[hpack->text_count++ % EEG_HPACK_TEXT] = value[i];
}

static void end_string(struct eeg_hpack *hpack)
{
	hpack->text[hpack->length % sizeof(hpack->text)] = '\0';
	if (hpack->phase == NAME)
		hpack->header = header_named(hpack->text);
	else
		end_value(hpack);
	hpack->phase = hpack->phase == NAME ? VALUE_SIZE : FIELD;
}

static bool end_number(struct eeg_hpack *hpack)
{
	if (hpack->phase == INDEX) {
		if (hpack->form != RESIZE)
			look_up(hpack, hpack->number, hpack->form == INDEXED);
		hpack->phase = hpack->form == INDEXED || hpack->form == RESIZE ?
				       FIELD :
			       hpack->number ? VALUE_SIZE :
					       NAME_SIZE;
		return hpack->number || hpack->form != INDEXED;
	}
	hpack->phase++;
	hpack->code = hpack->code_bits = hpack->length = 0;
	/* No other header's value is even decoded. */
	hpack->is_cut = hpack->phase == VALUE && !hpack->header;
	if (!hpack->number)
		end_string(hpack);
	return true;
}

static bool begin_number(struct eeg_hpack *hpack, uint8_t byte, uint8_t mask)
{
	hpack->number = byte & mask;
	hpack->shift = 0;
	hpack->phase++;
	return hpack->number == mask || end_number(hpack);
}

bool eeg_hpack_take(struct eeg_hpack *hpack, uint8_t byte)
{
	static const uint8_t masks[] = { [INDEXED] = 0x7f,
					 [ADDED] = 0x3f,
					 [LITERAL] = 0x0f,
					 [RESIZE] = 0x1f };
	enum form form = byte & 0x80 ? INDEXED :
			 byte & 0x40 ? ADDED :
			 byte & 0x20 ? RESIZE :
				       LITERAL;
	unsigned shift = hpack->shift;

	switch (hpack->phase) {
	case FIELD:
		hpack->form = form;
		return begin_number(hpack, byte, masks[form]);
	case NAME_SIZE:
	case VALUE_SIZE:
		hpack->is_coded = byte & 0x80;
		return begin_number(hpack, byte, 0x7f);
	case NAME:
	case VALUE:
		if (!hpack->is_cut)
			take_letter(hpack, byte);
		if (!--hpack->number)
			end_string(hpack);
		return true;
	default:
		if (shift > SHIFT_MAX)
			return false;
		hpack->number += (byte & 0x7fU) << shift;
		hpack->shift = (uint8_t)(shift + 7);
		return (byte & 0x80) || end_number(hpack);
	}
}

void eeg_hpack_begin(struct eeg_hpack *hpack)
{
	for (int header = 0; header < EEG_HEADERS; header++)
		*hpack->values[header] = '\0';
}

bool eeg_hpack_end(const struct eeg_hpack *hpack)
{
	return hpack->phase == FIELD;
}
