/* SPDX-License-Identifier: Apache-2.0 */
#include "format/quantity.h"

#include <stddef.h>

#define SECOND 1000000000ULL
#define DIGITS_MAX 22
#define RESULT_LIMIT (1ULL << 62)

struct unit {
	uint64_t scale;
	const char *names; /* in small letters, each before a space */
};

/* The first is that of a bare number. */
static const struct unit size_units[] = {
	{ 1, "b byte bytes " },
	{ 1ULL << 10, "k kb ki kib kbyte kbytes kilobyte kilobytes " },
	{ 1ULL << 20, "m mb mi mib meg megs mbyte mbytes megabyte megabytes " },
	{ 1ULL << 30, "g gb gi gib gig gigs gbyte gbytes gigabyte gigabytes " },
	{ 1ULL << 40, "t tb ti tib tbyte tbytes terabyte terabytes " },
	{ 0, NULL },
};

static const struct unit duration_units[] = {
	{ SECOND, "s sec secs second seconds " },
	{ 1, "ns nsec nsecs nanos nanosecond nanoseconds " },
	/* The micro sign and the Greek letter look alike. */
	{ 1000, "us \xc2\xb5s \xce\xbcs usec usecs micros microsecond "
		"microseconds " },
	{ 1000000, "ms msec msecs millis millisecond milliseconds " },
	{ 60 * SECOND, "m min mins minute minutes " },
	{ 3600 * SECOND, "h hr hrs hour hours " },
	{ 86400 * SECOND, "d day days " },
	{ 604800 * SECOND, "w wk wks week weeks " },
	{ 0, NULL },
};

/* A number and its unit. */
struct term {
	unsigned __int128 value;
	uint64_t scale; /* 0 if it names no unit */
};

static bool is_blank(char byte)
{
	return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static bool is_digit(char byte)
{
	return byte >= '0' && byte <= '9';
}

static const char *skip_blanks(const char *text)
{
	while (is_blank(*text))
		text++;
	return text;
}

static int small(char letter)
{
	return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

static bool is_among(const char *word, size_t length, const char *names)
{
	while (*names) {
		size_t same = 0;

		while (same < length && small(word[same]) == names[same])
			same++;
		if (same == length && names[same] == ' ')
			return true;
		while (*names++ != ' ')
			continue;
	}
	return false;
}

/* Returns what follows it and its blanks, or NULL. */
static const char *read_term(const char *text, const struct unit *units,
			     struct term *term)
{
	unsigned __int128 digits = 0, divisor = 1;
	bool fraction = false;
	size_t count = 0, length = 0;

	for (; is_digit(*text) || (*text == '.' && !fraction); text++) {
		if (*text == '.') {
			fraction = true;
			continue;
		}
		if (++count > DIGITS_MAX)
			return NULL;
		digits = digits * 10 + (unsigned)(*text - '0');
		if (fraction)
			divisor *= 10;
	}
	text = skip_blanks(text);
	while (text[length] && !is_blank(text[length]) &&
	       !is_digit(text[length]))
		length++;
	while (length && units->scale && !is_among(text, length, units->names))
		units++;
	if (!count || !units->scale)
		return NULL;
	term->value = digits * units->scale / divisor;
	term->scale = length ? units->scale : 0;
	return skip_blanks(text + length);
}

bool eeg_parse_size(const char *text, uint64_t *bytes)
{
	struct term term;

	text = read_term(skip_blanks(text), size_units, &term);
	if (!text || *text || term.value >= RESULT_LIMIT)
		return false;
	*bytes = (uint64_t)term.value;
	return true;
}

bool eeg_parse_duration(const char *text, uint64_t *ns)
{
	struct term last, next;
	unsigned __int128 sum;

	text = read_term(skip_blanks(text), duration_units, &last);
	if (!text)
		return false;
	/* The 30 of "1h30" could be of any unit, and "1s 1m" is a slip. */
	for (sum = last.value; *text; sum += next.value, last = next) {
		text = read_term(text, duration_units, &next);
		if (!text || !next.scale || next.scale >= last.scale)
			return false;
	}
	if (sum >= RESULT_LIMIT)
		return false;
	*ns = (uint64_t)sum;
	return true;
}
