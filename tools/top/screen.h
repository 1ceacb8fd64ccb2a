/* SPDX-License-Identifier: Apache-2.0 */
/* What the screen shows, and how keys change it. */
#ifndef EEG_TOOLS_TOP_SCREEN_H
#define EEG_TOOLS_TOP_SCREEN_H

#include "tools/top/feeds.h"
#include "tools/top/table.h"

enum eeg_page {
	EEG_PAGE_NONE,
	EEG_PAGE_DETAILS,
	EEG_PAGE_LACKS,
	EEG_PAGE_HELP
};

struct eeg_screen {
	const char *folder; /* for advice */
	json_t *snapshot;
	struct eeg_pasts pasts;
	size_t view;
	struct eeg_order orders[EEG_VIEWS];
	long row;
	long first_row;
	uint64_t row_key; /* not 0: the choice moves with this row */
	json_t *opened;	  /* the row of the details, as last seen */
	enum eeg_page page;
	long page_line;
	char filter[128];
	bool is_typing;
	bool is_paused;
};

void eeg_screen_draw(struct eeg_screen *screen);

/* Set ->folder and ->view, and zero the rest. Prints its errors. */
bool eeg_screen_run(struct eeg_screen *screen, eeg_feeds *feeds,
		    int64_t interval_ns);

#endif
