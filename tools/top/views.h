/* SPDX-License-Identifier: Apache-2.0 */
/* The views: which list of a snapshot each shows, and in which columns. */
#ifndef EEG_TOOLS_TOP_VIEWS_H
#define EEG_TOOLS_TOP_VIEWS_H

#include <stdbool.h>
#include <stddef.h>

#define EEG_VIEWS 9
#define EEG_VIEW_COLUMNS_MAX 16

enum eeg_format {
	EEG_FORMAT_TEXT,
	EEG_FORMAT_HOST, /* shown only if there are several */
	EEG_FORMAT_CALL,
	EEG_FORMAT_AWAITED,
	EEG_FORMAT_TAGS,
	EEG_FORMAT_SHARES,
	EEG_FORMAT_HISTORY,
	/* These are numbers, and lie to the right. */
	EEG_FORMAT_ID,
	EEG_FORMAT_RATE,
	EEG_FORMAT_BYTES,
	EEG_FORMAT_PERCENT,
	EEG_FORMAT_DURATION,
};

struct eeg_column {
	const char *title;
	const char *field;
	enum eeg_format format;
	unsigned narrowest; /* to which text may be cut */
	unsigned spareness; /* on a narrow screen, the highest go first */
};

struct eeg_view {
	const char *name;
	const char *list;
	const char *emptiness;	 /* what to say when it has no rows */
	const char *identity[6]; /* the fields that tell its rows apart */
	const char *measure;	 /* which it is sorted by at first, and has a
				    history of */
	struct eeg_column
		columns[EEG_VIEW_COLUMNS_MAX]; /* ends with a zeroed one */
};

extern const struct eeg_view eeg_views[EEG_VIEWS];

size_t eeg_column_count(const struct eeg_view *view);
size_t eeg_measure_column(const struct eeg_view *view);

static inline bool eeg_is_numeric(const struct eeg_column *column)
{
	return column->format >= EEG_FORMAT_ID;
}

#endif
