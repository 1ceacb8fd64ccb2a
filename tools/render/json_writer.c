/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/render/json_writer.h"

#include <stdlib.h>

#include "tools/render/text.h"

static void put_pending_newline(struct eeg_json *json)
{
	if (json->needs_newline)
		putc_unlocked('\n', json->out);
	json->needs_newline = false;
}

FILE *eeg_json_member(struct eeg_json *json, const char *key)
{
	if (json->needs_comma)
		putc_unlocked(',', json->out);
	json->needs_comma = true;
	put_pending_newline(json);
	if (key) {
		eeg_put_json(json->out, key);
		putc_unlocked(':', json->out);
	}
	return json->out;
}

static void open_with(struct eeg_json *json, const char *key, char bracket)
{
	putc_unlocked(bracket, eeg_json_member(json, key));
	json->needs_comma = false;
}

static void close_with(struct eeg_json *json, char bracket)
{
	put_pending_newline(json);
	putc_unlocked(bracket, json->out);
	json->needs_comma = true;
}

void eeg_json_open_object(struct eeg_json *json, const char *key)
{
	open_with(json, key, '{');
}

void eeg_json_close_object(struct eeg_json *json)
{
	close_with(json, '}');
}

void eeg_json_open_array(struct eeg_json *json, const char *key)
{
	open_with(json, key, '[');
}

void eeg_json_close_array(struct eeg_json *json)
{
	close_with(json, ']');
}

void eeg_json_null(struct eeg_json *json, const char *key)
{
	fputs_unlocked("null", eeg_json_member(json, key));
}

void eeg_json_bool(struct eeg_json *json, const char *key, bool value)
{
	fputs_unlocked(value ? "true" : "false", eeg_json_member(json, key));
}

void eeg_json_flag(struct eeg_json *json, const char *key, bool is_set)
{
	if (is_set)
		eeg_json_bool(json, key, true);
}

void eeg_json_text(struct eeg_json *json, const char *key, const char *text)
{
	eeg_put_json(eeg_json_member(json, key), text);
}

void eeg_json_words(struct eeg_json *json, const char *key, char *text)
{
	eeg_json_text(json, key, text ? text : "");
	free(text);
}

/* printf() would take most of the time of a dump, or of a zoom. */
static void put_digits(FILE *out, uint64_t value, size_t width)
{
	char digits[20];
	size_t count = 0;

	do {
		digits[count++] = (char)('0' + value % 10);
		value /= 10;
	} while (value || count < width);
	while (count)
		putc_unlocked(digits[--count], out);
}

void eeg_json_int(struct eeg_json *json, const char *key, int64_t value)
{
	FILE *out = eeg_json_member(json, key);

	if (value < 0)
		putc_unlocked('-', out);
	put_digits(out, value < 0 ? -(uint64_t)value : (uint64_t)value, 1);
}

void eeg_json_uint(struct eeg_json *json, const char *key, uint64_t value)
{
	put_digits(eeg_json_member(json, key), value, 1);
}

void eeg_json_thousandths(struct eeg_json *json, const char *key,
			  uint64_t value)
{
	eeg_json_uint(json, key, value / 1000);
	putc_unlocked('.', json->out);
	put_digits(json->out, value % 1000, 3);
}

void eeg_json_double(struct eeg_json *json, const char *key, const char *format,
		     double value)
{
	fprintf(eeg_json_member(json, key), format, value);
}

void eeg_json_int_if(struct eeg_json *json, const char *key, bool is_known,
		     int64_t value)
{
	if (is_known)
		eeg_json_int(json, key, value);
	else
		eeg_json_null(json, key);
}

void eeg_json_double_if(struct eeg_json *json, const char *key, bool is_known,
			const char *format, double value)
{
	if (is_known)
		eeg_json_double(json, key, format, value);
	else
		eeg_json_null(json, key);
}

void eeg_json_break_line(struct eeg_json *json)
{
	json->needs_newline = true;
}

void eeg_json_end_line(struct eeg_json *json)
{
	putc_unlocked('\n', json->out);
	json->needs_comma = false;
}
