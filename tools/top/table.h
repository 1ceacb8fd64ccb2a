/* SPDX-License-Identifier: Apache-2.0 */
/* A view's rows as cells: filtered, sorted, and fitted to a width. */
#ifndef EEG_TOOLS_TOP_TABLE_H
#define EEG_TOOLS_TOP_TABLE_H

#include "tools/top/cells.h"

struct eeg_order {
	size_t column;
	bool is_inverted;
};

/* Set the first five, and zero the rest. */
struct eeg_top_table {
	const struct eeg_view *view;
	const json_t *snapshot;
	const struct eeg_pasts *pasts; /* may be NULL */
	struct eeg_order order;
	const char *filter;

	EEG_LIST(const json_t *) rows;
	size_t widths[EEG_VIEW_COLUMNS_MAX]; /* 0 for a column that is left out
					      */
};

void eeg_table_fill(struct eeg_top_table *table);

/* For these rows. With a width of 0, nothing is cut. */
void eeg_table_fit(struct eeg_top_table *table, size_t first, size_t count,
		   size_t width);

/* Exactly as wide as its column; the title for a NULL row. The caller frees it.
 */
char *eeg_table_cell(const struct eeg_top_table *table, const json_t *row,
		     size_t column);

/* Every view that has rows, or only one, as plain text. */
void eeg_put_tables(const json_t *snapshot, const struct eeg_view *only);

#endif
