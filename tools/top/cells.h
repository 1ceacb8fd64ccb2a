/* SPDX-License-Identifier: Apache-2.0 */
/* A snapshot's fields as text. Each new string is safe for this terminal. */
#ifndef EEG_TOOLS_TOP_CELLS_H
#define EEG_TOOLS_TOP_CELLS_H

#include "tools/top/history.h"
#include "tools/trace/activity.h"

/* One for each activity, in the bar of a row's time. */
#define EEG_ACTIVITY_LETTERS "rLwspNFCD"

bool eeg_has_utf8(void);

/* Frees the text that it is given. */
char *eeg_showable(char *text);

/* `pasts` may be NULL. */
char *eeg_cell_text(const struct eeg_view *view,
		    const struct eeg_column *column, const json_t *row,
		    const struct eeg_pasts *pasts);

/* "62% polling for input, 30% on sockets and pipes" */
char *eeg_shares_text(const json_t *row);

/* The first line of a screen. */
char *eeg_headline(const json_t *snapshot);

/* How to give it something to show, in lines. */
char *eeg_advice(const json_t *snapshot, const char *folder);

#endif
