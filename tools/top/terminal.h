/* SPDX-License-Identifier: Apache-2.0 */
/* Taking over the terminal, and giving it back however the program ends. */
#ifndef EEG_TOOLS_TOP_TERMINAL_H
#define EEG_TOOLS_TOP_TERMINAL_H

#include <stdbool.h>

/* Activities have the pairs after these. */
enum eeg_style {
	EEG_STYLE_PLAIN,
	EEG_STYLE_HEADING,
	EEG_STYLE_CHOSEN,
	EEG_STYLE_WARNING,
	EEG_STYLE_ACCENT,
	EEG_STYLE_BOLD,
	EEG_STYLE_FIRST_ACTIVITY,
};

/* Prints its error. */
bool eeg_terminal_open(void);
void eeg_terminal_close(void);

/* At the cursor, cut at the end of the line. The text must be showable. */
void eeg_terminal_put(enum eeg_style style, const char *text);
/* Fills the rest of the line. */
void eeg_terminal_pad(enum eeg_style style);
void eeg_terminal_move(int line);

#endif
