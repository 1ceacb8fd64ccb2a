/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A note reads "FILE: CAUSE" or "FILE: byte N: CAUSE", and its kind is its
 * cause without the numbers. Traces keep every note, and only showing groups
 * them, so that counts stay true however files are merged, and whichever
 * release did it.
 */
#include "tools/render/notes.h"

#include <string.h>

#include "format/checksum.h"
#include "tools/render/words.h"

#define BYTE ": byte "

struct kind {
	const char *example;
	uint64_t notes;
	uint64_t files;
};

/* The last one, since a file's name may have others. Without any, the start. */
static const char *colon_in(const char *text)
{
	const char *last = text;

	for (const char *at = text; (at = strstr(at, ": ")); at++)
		last = at;
	return last;
}

static size_t file_length(const char *text, const char *colon)
{
	size_t length = (size_t)(colon - text), end = length;

	while (end && text[end - 1] >= '0' && text[end - 1] <= '9')
		end--;
	if (end >= strlen(BYTE) &&
	    !memcmp(text + end - strlen(BYTE), BYTE, strlen(BYTE)))
		return end - strlen(BYTE);
	return length;
}

static uint64_t key_of(const char *cause)
{
	char *words = eeg_alloc(strlen(cause), 1);
	size_t length = 0;
	uint64_t key;

	for (; *cause; cause++)
		if (*cause < '0' || *cause > '9')
			words[length++] = *cause;
	key = eeg_checksum(words, length);
	free(words);
	return key;
}

static char *line_of(const struct kind *kind)
{
	if (kind->notes == 1)
		return eeg_format("%s", kind->example);
	if (kind->notes == kind->files)
		return eeg_format("%s (one of %s such files)", kind->example,
				  eeg_count_words(kind->files).text);
	return eeg_format("%s (one of %s such cases, in %s)", kind->example,
			  eeg_count_words(kind->notes).text,
			  eeg_plural_words(kind->files, "file", "files").text);
}

eeg_note_lines eeg_sum_up_notes(const struct eeg_trace *trace, eeg_ref first)
{
	EEG_LIST(struct kind) kinds = { 0 };
	struct eeg_map by_key = { 0 }, counted = { 0 };
	eeg_note_lines lines = { 0 };

	for (eeg_ref row = first; row < trace->notes.count; row++) {
		const char *text = eeg_string(trace,
					      trace->notes.rows[row].text),
			   *colon = colon_in(text);
		uint64_t key = key_of(colon),
			 file = key +
				eeg_checksum(text, file_length(text, colon));
		struct kind *kind = eeg_list_entry(
			&kinds, &by_key, key, (struct kind){ .example = text });

		kind->notes++;
		kind->files += !eeg_map_get(&counted, file);
		eeg_map_put(&counted, file, 1);
	}
	eeg_for_each(kind, &kinds)
		eeg_list_add(&lines, line_of(kind));
	eeg_list_free(&kinds);
	eeg_map_free(&by_key);
	eeg_map_free(&counted);
	return lines;
}
