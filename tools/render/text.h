/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Showing text that came from a trace, which may hold any bytes. Nothing that
 * these write can move the cursor, change the terminal or end a JSON string.
 */
#ifndef EEG_TOOLS_RENDER_TEXT_H
#define EEG_TOOLS_RENDER_TEXT_H

#include <stddef.h>
#include <stdio.h>

/* A new string, with controls and invalid UTF-8 written as \xNN. */
char *eeg_escape(const char *text);

/* A new string, with U+FFFD for each byte that is not UTF-8. */
char *eeg_mend(const char *text);

/* The same, with its end replaced by "..." if it takes more columns than this.
 */
char *eeg_escape_within(const char *text, size_t columns);

/* Of escaped text. */
size_t eeg_columns(const char *text);
/* How many of its bytes fit these columns. */
size_t eeg_fitting_bytes(const char *text, size_t columns);

void eeg_put_text(FILE *out, const char *text);

/* With its quotes. Invalid UTF-8 becomes U+FFFD. */
void eeg_put_json(FILE *out, const char *text);

/* The terminal's width, $COLUMNS or 80. */
size_t eeg_screen_width(void);

/* Wraps at spaces. Lines after the first are indented as far as `lead` is long.
 */
void eeg_put_paragraph(FILE *out, const char *lead, const char *text);

#endif
