/* SPDX-License-Identifier: Apache-2.0 */
/* Words as people type them. ASCII only, whatever the locale. */
#ifndef EEG_PRELOAD_SPELLING_H
#define EEG_PRELOAD_SPELLING_H

#include <stdbool.h>
#include <stddef.h>

/* Whether these bytes are that word, in any case. */
bool eeg_is_word(const char *text, size_t length, const char *word);

#define EEG_UNLIKE 100

/*
 * How far a variable's name, which may end at a `=`, is from the right one;
 * EEG_UNLIKE if it is more likely some other variable.
 */
unsigned eeg_misspelling(const char *typed, const char *right);

#endif
