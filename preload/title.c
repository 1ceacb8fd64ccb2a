/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/title.h"

#include "preload/notices.h"

#define TITLE_BYTES 48
#define WORDS_MAX 4
/* Some titles go on to say what the process is doing, which changes. */
#define TITLES_MAX 3

/* A program may point libc's own elsewhere, and free that. */
static const char *first_argument;

__attribute__((constructor)) static void find_arguments(int count,
							char **arguments)
{
	first_argument = count > 0 ? *arguments : NULL;
}

static bool is_letter(char letter)
{
	return ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z') ||
	       letter == '-' || letter == '_' || letter == ':';
}

/* Only plain words are kept, up to the first that is an address, a path or an
 * option. */
static unsigned copy_words(char *title, const char *text)
{
	size_t length = 0, kept = 0;
	unsigned words = 0;

	for (size_t at = 0; at + 1 < TITLE_BYTES && words < WORDS_MAX; at++) {
		char letter = text[at];

		if (letter && letter != ' ') {
			title[length++] = letter;
		} else if (length > kept) {
			bool is_word = title[kept] != '-';

			for (size_t i = kept; i < length; i++)
				is_word &= is_letter(title[i]);
			/* A program's or a cluster's name ends in a colon, and
			 * may have its version. */
			if (!is_word && title[length - 1] != ':')
				break;
			words += is_word || !kept;
			length = kept = is_word || !kept ? length + 1 : kept;
			title[kept - 1] = ' ';
		}
		if (!letter)
			break;
	}
	title[kept ? kept - 1 : 0] = '\0';
	return words;
}

void eeg_note_title(struct eeg_writer *writer)
{
	static uint32_t generation, titles;
	char title[TITLE_BYTES];

	if (generation != writer->generation) {
		generation = writer->generation;
		titles = 0;
	}
	/* One word is only the program's name. */
	if (!first_argument || titles >= TITLES_MAX ||
	    copy_words(title, first_argument) < 2 ||
	    !eeg_notices_add(EEG_NOTICE_TITLE, title, ""))
		return;
	titles++;
	eeg_notices_record_with(writer);
}
