/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/render/grid.h"

#include <stdarg.h>
#include <stdbool.h>
#include <string.h>

#include "tools/render/text.h"

#define MAX_COLUMNS 12
#define GAP 2
#define NARROWEST 8

void eeg_grid_row(struct eeg_grid *grid, ...)
{
	va_list cells;

	va_start(cells, grid);
	for (const char *column = grid->alignment; *column; column++)
		eeg_list_add(&grid->cells,
			     eeg_escape(va_arg(cells, const char *)));
	va_end(cells);
}

static void squeeze(const char *alignment, size_t *widths, size_t room)
{
	size_t columns = strlen(alignment), total = GAP * (columns - 1);

	for (size_t i = 0; i < columns; i++)
		total += widths[i];
	for (; total > room; total--) {
		size_t *widest = NULL;

		for (size_t i = 0; i < columns; i++)
			if (alignment[i] == 'l' &&
			    widths[i] > (widest ? *widest : NARROWEST))
				widest = &widths[i];
		if (!widest)
			return;
		--*widest;
	}
}

void eeg_grid_print(struct eeg_grid *grid, FILE *out, int indent)
{
	size_t columns = strlen(grid->alignment), widths[MAX_COLUMNS] = { 0 };

	for (size_t i = 0; i < grid->cells.count; i++)
		widths[i % columns] = EEG_MAX(
			widths[i % columns], eeg_columns(grid->cells.items[i]));
	squeeze(grid->alignment, widths, eeg_screen_width() - (size_t)indent);
	for (size_t i = 0; i < grid->cells.count; i++) {
		size_t column = i % columns;
		char *cell =
			eeg_escape_within(grid->cells.items[i], widths[column]);
		int padding = (int)(widths[column] - eeg_columns(cell));
		bool right = grid->alignment[column] == 'r',
		     last = column + 1 == columns;

		fprintf(out, "%*s%s%*s%s",
			(column ? GAP : indent) + (right ? padding : 0), "",
			cell, right || last ? 0 : padding, "",
			last ? "\n" : "");
		free(cell);
		free(grid->cells.items[i]);
	}
	eeg_list_free(&grid->cells);
}
