/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/render/text.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#include "tools/base/memory.h"

#define INVALID 0xffffffffU
#define NARROWEST 40

/* Returns the character's length, which is 1 for an invalid byte. */
static size_t decode(const char *text, uint32_t *code)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;
	size_t length = *bytes >= 0xf0 ? 4 : *bytes >= 0xe0 ? 3 : 2;
	uint32_t value = *bytes & (0x7fU >> length);

	*code = *bytes < 0x80 ? *bytes : INVALID;
	if (*bytes < 0xc0 || *bytes > 0xf4)
		return 1;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 1;
		value = value << 6 | (bytes[i] & 0x3f);
	}
	if (value < smallest[length] || value > 0x10ffff ||
	    (value >= 0xd800 && value <= 0xdfff))
		return 1;
	*code = value;
	return length;
}

/* Controls, line separators, and the marks that reverse the order of text. */
static bool is_unsafe(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code <= 0x9f) || code == 0x61c ||
	       code == 0x200e || code == 0x200f ||
	       (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069) || code == INVALID;
}

static size_t width_of(uint32_t code)
{
	int width = code < 0x80 ? 1 : wcwidth((wchar_t)code);

	return width < 0 ? 1 : (size_t)width;
}

char *eeg_mend(const char *text)
{
	char *mended = eeg_alloc(3 * strlen(text) + 1, 1), *out = mended;
	uint32_t code;

	for (size_t length; *text; text += length) {
		length = decode(text, &code);
		out = code == INVALID ? stpcpy(out, "\xef\xbf\xbd") :
					mempcpy(out, text, length);
	}
	return mended;
}

char *eeg_escape(const char *text)
{
	char *escaped = eeg_alloc(4 * strlen(text) + 1, 1), *out = escaped;
	uint32_t code;

	while (*text)
		for (size_t left = decode(text, &code); left; left--, text++) {
			if (is_unsafe(code))
				out += snprintf(out, 5, "\\x%02x",
						(unsigned char)*text);
			else
				*out++ = *text;
		}
	return escaped;
}

size_t eeg_fitting_bytes(const char *text, size_t columns)
{
	const char *at = text;
	uint32_t code;

	while (*at) {
		size_t length = decode(at, &code);

		if (width_of(code) > columns)
			break;
		columns -= width_of(code);
		at += length;
	}
	return (size_t)(at - text);
}

size_t eeg_columns(const char *text)
{
	size_t columns = 0;
	uint32_t code;

	while (*text) {
		text += decode(text, &code);
		columns += width_of(code);
	}
	return columns;
}

char *eeg_escape_within(const char *text, size_t columns)
{
	char *escaped = eeg_escape(text), *cut;

	if (eeg_columns(escaped) <= columns)
		return escaped;
	cut = eeg_format(
		"%.*s...",
		(int)eeg_fitting_bytes(escaped, EEG_MAX(columns, 4) - 3),
		escaped);
	free(escaped);
	return cut;
}

void eeg_put_text(FILE *out, const char *text)
{
	char *escaped = eeg_escape(text);

	fputs(escaped, out);
	free(escaped);
}

static bool is_plain_in_json(char byte)
{
	return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
}

/* Returns the length of the character. */
static size_t put_json_character(FILE *out, const char *text)
{
	uint32_t code;
	size_t length = decode(text, &code);

	if (code == '"' || code == '\\')
		putc_unlocked('\\', out);
	if (is_unsafe(code))
		fprintf(out, "\\u%04x", code == INVALID ? 0xfffd : code);
	else
		fwrite_unlocked(text, 1, length, out);
	return length;
}

void eeg_put_json(FILE *out, const char *text)
{
	putc_unlocked('"', out);
	while (*text) {
		if (is_plain_in_json(*text))
			putc_unlocked(*text++, out);
		else
			text += put_json_character(out, text);
	}
	putc_unlocked('"', out);
}

size_t eeg_screen_width(void)
{
	const char *setting = getenv("COLUMNS");
	long columns = setting ? strtol(setting, NULL, 10) : 0;
	struct winsize window;

	if (columns <= 0 && !ioctl(STDOUT_FILENO, TIOCGWINSZ, &window))
		columns = window.ws_col;
	return columns <= 0 ?
		       80 :
		       (size_t)EEG_MAX(NARROWEST, EEG_MIN(columns, 10000));
}

void eeg_put_paragraph(FILE *out, const char *lead, const char *text)
{
	size_t room = eeg_screen_width() - strlen(lead);
	char *escaped = eeg_escape(text);

	for (const char *line = escaped; *line;) {
		size_t length = eeg_fitting_bytes(line, room);
		const char *space =
			line[length] ? memrchr(line, ' ', length + 1) : NULL;

		if (space && space > line)
			length = (size_t)(space - line);
		fprintf(out, "%*s%.*s\n", (int)strlen(lead),
			line == escaped ? lead : "", (int)length, line);
		line += length + (line[length] == ' ');
	}
	free(escaped);
}
