/* SPDX-License-Identifier: Apache-2.0 */
/* The text of the screens that cover a view: a row's details, and the help. */
#ifndef EEG_TOOLS_TOP_PAGES_H
#define EEG_TOOLS_TOP_PAGES_H

#include "tools/top/table.h"

/* Each is a new string of showable lines. */
char *eeg_details_page(const struct eeg_top_table *table, const json_t *row);
char *eeg_help_page(void);

/* One line, which has what a narrow screen may have left out of a row. */
char *eeg_row_caption(const struct eeg_top_table *table, const json_t *row);

#endif
