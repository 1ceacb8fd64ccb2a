/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/probe/plain_name.h"

#include <stdbool.h>
#include <string.h>

#define DIGITS "0123456789"
#define RUST_HASH_LENGTH 17

struct part {
	const char *text;
	size_t length;
};

static bool is_one_of(char c, const char *set)
{
	return c && strchr(set, c);
}

/* Takes a length and that many characters; none if they are not all there. */
static struct part take_identifier(const char **at)
{
	size_t length = 0;

	for (; is_one_of(**at, DIGITS) && length < 100000; ++*at)
		length = 10 * length + (size_t)(**at - '0');
	if (strnlen(*at, length) < length)
		length = 0;
	*at += length;
	return (struct part){ *at - length, length };
}

static const char *skip_past(const char *at, char last)
{
	const char *found = strchr(at, last);

	return found ? found + 1 : at + strlen(at);
}

/* From an I to past its E. */
static const char *skip_template_arguments(const char *at)
{
	int depth = 0;

	do {
		bool then_lower = at[1] >= 'a' && at[1] <= 'z';

		if (is_one_of(*at, DIGITS)) {
			take_identifier(&at);
		} else if (*at == 'L' && then_lower) {
			at = skip_past(at, 'E');
		} else if (is_one_of(*at, "SD") && then_lower) {
			at += 2;
		} else if (is_one_of(*at, "STA")) {
			at = skip_past(at, '_');
		} else {
			depth += is_one_of(*at, "INXFJL") - (*at == 'E');
			at++;
		}
	} while (depth && *at);
	return at;
}

static bool add_part(char *plain, size_t size, const char *before,
		     struct part part)
{
	size_t used = strlen(plain), lead = used ? strlen(before) : 0;

	if (!part.length || used + lead + part.length >= size)
		return false;
	memcpy(plain + used, before, lead);
	memcpy(plain + used + lead, part.text, part.length);
	plain[used + lead + part.length] = '\0';
	return true;
}

static bool is_rust_hash(struct part part, const char *after)
{
	return part.length == RUST_HASH_LENGTH && *part.text == 'h' &&
	       *after == 'E';
}

static bool take_nested_name(char *plain, size_t size, const char *at)
{
	struct part last = { 0 };
	bool sound = true;

	for (at += strspn(at, "rVKRO"); sound && *at != 'E';) {
		if (is_one_of(*at, DIGITS)) {
			last = take_identifier(&at);
			sound = is_rust_hash(last, at) ||
				add_part(plain, size, "::", last);
		} else if (is_one_of(*at, "CD") && is_one_of(at[1], DIGITS)) {
			sound = add_part(plain, size, *at == 'C' ? "::" : "::~",
					 last);
			at += 2;
		} else if (!strncmp(at, "St", 2)) {
			sound = add_part(plain, size,
					 "::", (struct part){ "std", 3 });
			at += 2;
		} else if (*at == 'I') {
			at = skip_template_arguments(at);
		} else if (*at == 'B') {
			at++;
			take_identifier(&at);
		} else {
			sound = *at++ == 'L';
		}
	}
	return sound;
}

void eeg_plain_name(char *plain, size_t size, const char *symbol)
{
	const char *at = symbol + 2, *dot = strchr(symbol, '.');

	*plain = '\0';
	/* A part is called by its function, and would count it twice. */
	if (dot && (strstr(dot, ".part.") || strstr(dot, ".cold") ||
		    !strcmp(dot, ".resolver")))
		return;
	if (strncmp(symbol, "_Z", 2) != 0) {
		if (dot)
			add_part(plain, size, "",
				 (struct part){ symbol,
						(size_t)(dot - symbol) });
	} else if (*at == 'N') {
		if (!take_nested_name(plain, size, at + 1))
			*plain = '\0';
	} else {
		at += *at == 'L';
		add_part(plain, size, "", take_identifier(&at));
	}
}
