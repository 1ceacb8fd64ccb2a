/* SPDX-License-Identifier: Apache-2.0 */
/* Builds paths and messages in a fixed buffer, without stdio. */
#ifndef EEG_PRELOAD_TEXT_H
#define EEG_PRELOAD_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Always NUL-terminated. What does not fit is left out, and sets ->cut. */
struct eeg_text {
	char *bytes;
	size_t size;
	size_t length;
	bool cut;
};

struct eeg_text eeg_text_in(char *buffer, size_t size);
void eeg_text_add(struct eeg_text *text, const char *more);
void eeg_text_add_part(struct eeg_text *text, const char *more, size_t length);
void eeg_text_add_number(struct eeg_text *text, uint64_t number, unsigned base);
/* In UTF-8. */
void eeg_text_add_character(struct eeg_text *text, uint32_t character);

/* Copies as much as fits. */
void eeg_text_copy(char *buffer, size_t size, const char *source);

/* "/proc/PID/LEAF" and the like. */
void eeg_text_numbered(char *buffer, size_t size, const char *before,
		       uint64_t number, const char *after);

/* Reads digits, in lower case, and moves past them. */
uint64_t eeg_take_digits(const char **text, unsigned base);

/* What follows the last slash. */
const char *eeg_leaf_of(const char *path);

bool eeg_starts_with(const char *text, const char *prefix);

#endif
