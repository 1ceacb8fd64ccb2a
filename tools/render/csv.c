/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/render/csv.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "tools/render/text.h"

void eeg_put_csv_text(FILE *out, const char *raw)
{
	char *text = eeg_escape(raw);
	/* Where lists are split at semicolons, a cell can start inside these
	 * quotes. */
	bool may_start_cell = true;

	putc_unlocked('"', out);
	for (const char *next = text; *next; next++) {
		if (may_start_cell && strchr("=+-@", *next))
			putc_unlocked('\'', out);
		if (*next == '"')
			putc_unlocked('"', out);
		putc_unlocked(*next, out);
		may_start_cell =
			*next == ';' ||
			(may_start_cell && (*next == ' ' || *next == '"'));
	}
	putc_unlocked('"', out);
	free(text);
}
