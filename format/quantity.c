/* SPDX-License-Identifier: Apache-2.0 */
#include "format/quantity.h"

#include <stddef.h>

#define SECOND 1000000000ULL

struct unit {
	const char *name;
	uint64_t scale;
};

static const struct unit size_units[] = {
	{ "", 1 },
	{ "b", 1 },
	{ "k", 1 << 10 },
	{ "kb", 1 << 10 },
	{ "kib", 1 << 10 },
	{ "m", 1 << 20 },
	{ "mb", 1 << 20 },
	{ "mib", 1 << 20 },
	{ "g", 1 << 30 },
	{ "gb", 1 << 30 },
	{ "gib", 1 << 30 },
	{ "t", 1ULL << 40 },
	{ "tb", 1ULL << 40 },
	{ "tib", 1ULL << 40 },
	{ NULL, 0 },
};

static const struct unit duration_units[] = {
	{ "", SECOND },
	{ "ns", 1 },
	{ "us", 1000 },
	{ "\xc2\xb5s", 1000 },
	{ "ms", 1000000 },
	{ "s", SECOND },
	{ "m", 60 * SECOND },
	{ "min", 60 * SECOND },
	{ "h", 3600 * SECOND },
	{ "d", 86400 * SECOND },
	{ NULL, 0 },
};

static const char *skip_spaces(const char *text)
{
	while (*text == ' ')
		text++;
	return text;
}

static bool is_unit(const char *text, const char *name)
{
	for (; *name; text++, name++) {
		bool upper = *text >= 'A' && *text <= 'Z';

		if ((upper ? *text - 'A' + 'a' : *text) != *name)
			return false;
	}
	return !*skip_spaces(text);
}

static bool parse(const char *text, const struct unit *units, uint64_t *result)
{
	unsigned __int128 digits = 0, divisor = 1;
	bool fraction = false;
	int count = 0;

	for (text = skip_spaces(text);; text++) {
		if (*text == '.' && !fraction) {
			fraction = true;
			continue;
		}
		if (*text < '0' || *text > '9')
			break;
		if (++count > 22)
			return false;
		digits = digits * 10 + (unsigned)(*text - '0');
		if (fraction)
			divisor *= 10;
	}
	for (; count && units->name; units++) {
		if (!is_unit(skip_spaces(text), units->name))
			continue;
		digits = digits * units->scale / divisor;
		if (digits >= 1ULL << 62)
			return false;
		*result = (uint64_t)digits;
		return true;
	}
	return false;
}

bool eeg_parse_size(const char *text, uint64_t *bytes)
{
	return parse(text, size_units, bytes);
}

bool eeg_parse_duration(const char *text, uint64_t *ns)
{
	return parse(text, duration_units, ns);
}
