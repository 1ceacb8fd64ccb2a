/* SPDX-License-Identifier: Apache-2.0 */
#include "preload/text.h"

#include <string.h>

struct eeg_text eeg_text_in(char *buffer, size_t size)
{
	buffer[0] = '\0';
	return (struct eeg_text){ .bytes = buffer, .size = size };
}

void eeg_text_add_part(struct eeg_text *text, const char *more, size_t length)
{
	for (; length && *more && text->length + 1 < text->size; length--)
		text->bytes[text->length++] = *more++;
	text->bytes[text->length] = '\0';
	text->cut |= length && *more;
}

void eeg_text_add(struct eeg_text *text, const char *more)
{
	eeg_text_add_part(text, more, SIZE_MAX);
}

void eeg_text_add_number(struct eeg_text *text, uint64_t number, unsigned base)
{
	char digits[24];
	char *first = digits + sizeof(digits) - 1;

	*first = '\0';
	do {
		*--first = "0123456789abcdef"[number % base];
		number /= base;
	} while (number);
	eeg_text_add(text, first);
}

void eeg_text_copy(char *buffer, size_t size, const char *source)
{
	struct eeg_text text = eeg_text_in(buffer, size);

	eeg_text_add(&text, source);
}

void eeg_text_numbered(char *buffer, size_t size, const char *before,
		       uint64_t number, const char *after)
{
	struct eeg_text text = eeg_text_in(buffer, size);

	eeg_text_add(&text, before);
	eeg_text_add_number(&text, number, 10);
	eeg_text_add(&text, after);
}

uint64_t eeg_take_digits(const char **text, unsigned base)
{
	for (uint64_t value = 0;; ++*text) {
		unsigned digit = (unsigned char)**text;

		digit = digit >= 'a' ? digit - 'a' + 10 :
			digit <= '9' ? digit - '0' :
				       base;
		if (digit >= base)
			return value;
		value = value * base + digit;
	}
}

const char *eeg_leaf_of(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

bool eeg_starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

void eeg_text_add_character(struct eeg_text *text, uint32_t character)
{
	uint32_t c = character & 0x1fffff;
	int more = (c >= 0x80) + (c >= 0x800) + (c >= 0x10000);
	char bytes[5] = { (char)(more ? 0xff80 >> more | c >> 6 * more : c) };

	text->cut |= text->length + (size_t)more + 1 >= text->size;
	for (int i = 1; i <= more; i++)
		bytes[i] = (char)(0x80 | (c >> 6 * (more - i) & 0x3f));
	if (!text->cut)
		eeg_text_add(text, bytes);
}
