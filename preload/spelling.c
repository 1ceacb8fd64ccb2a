/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/spelling.h"

#include <string.h>

#define LETTERS_MAX 24
/* A name that was cut short or run on counts as this many slips. */
#define PARTIAL 3

static char lower(char letter)
{
	return (char)(letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' :
						       letter);
}

bool eeg_is_word(const char *text, size_t length, const char *word)
{
	for (; length && *word && lower(*text) == lower(*word); length--)
		text++, word++;
	return !length && !*word;
}

static size_t take_letters(char letters[LETTERS_MAX + 1], const char *name)
{
	size_t count = 0;

	for (; *name && *name != '=' && count < LETTERS_MAX; name++)
		if (!strchr("_- ", *name))
			letters[count++] = lower(*name);
	letters[count] = '\0';
	return count;
}

static unsigned least(unsigned a, unsigned b)
{
	return a < b ? a : b;
}

/* Letters added, dropped, changed or swapped with a neighbour. */
static unsigned count_slips(const char *a, size_t a_length, const char *b,
			    size_t b_length)
{
	unsigned char slips[LETTERS_MAX + 1][LETTERS_MAX + 1];

	for (size_t i = 0; i <= a_length; i++) {
		for (size_t j = 0; j <= b_length; j++) {
			unsigned best = (unsigned)(i + j);

			if (i && j)
				best = least(slips[i - 1][j - 1] +
						     (a[i - 1] != b[j - 1]),
					     1 + least(slips[i - 1][j],
						       slips[i][j - 1]));
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] &&
			    a[i - 2] == b[j - 1])
				best = least(best, slips[i - 2][j - 2] + 1U);
			slips[i][j] = (unsigned char)best;
		}
	}
	return slips[a_length][b_length];
}

/* As when two words have changed places. */
static bool is_rotation(const char *a, size_t a_length, const char *b,
			size_t b_length)
{
	for (size_t cut = 1; a_length == b_length && cut < a_length; cut++)
		if (!memcmp(a + cut, b, a_length - cut) &&
		    !memcmp(a, b + a_length - cut, cut))
			return true;
	return false;
}

unsigned eeg_misspelling(const char *typed, const char *right)
{
	char a[LETTERS_MAX + 1], b[LETTERS_MAX + 1];
	size_t a_length = take_letters(a, typed),
	       b_length = take_letters(b, right);
	unsigned slips = count_slips(a, a_length, b, b_length);

	if (slips <= (b_length + 1) / 3)
		return slips;
	if (is_rotation(a, a_length, b, b_length) ||
	    (!strncmp(a, "trace", strlen("trace")) &&
	     !strcmp(a + strlen("trace"), b)))
		return PARTIAL;
	return (a_length >= 3 && strstr(b, a)) || !strncmp(a, b, b_length) ?
		       PARTIAL + least(slips, LETTERS_MAX) :
		       EEG_UNLIKE;
}
