/* SPDX-License-Identifier: Apache-2.0 */
/* A table for the terminal. Cells are escaped; wide left columns are cut to
 * fit. */
#ifndef EEG_TOOLS_RENDER_GRID_H
#define EEG_TOOLS_RENDER_GRID_H

#include <stdio.h>

#include "tools/base/list.h"

/* Set ->alignment, one 'l' or 'r' for each column, and zero the rest. */
struct eeg_grid {
	const char *alignment;
	EEG_LIST(char *) cells;
};

/* Takes one string for each column. */
void eeg_grid_row(struct eeg_grid *grid, ...);

/* Prints it, and frees the cells. */
void eeg_grid_print(struct eeg_grid *grid, FILE *out, int indent);

#endif
