/* SPDX-License-Identifier: Apache-2.0 */
/* Printing the rows of an answer to standard output. */
#ifndef EEG_TOOLS_QUERY_RESULTS_H
#define EEG_TOOLS_QUERY_RESULTS_H

#include <stdbool.h>

#include "tools/base/list.h"
#include "tools/render/json_writer.h"

enum eeg_style {
	EEG_STYLE_TEXT, /* aligned on a terminal, and with tabs elsewhere */
	EEG_STYLE_JSON,
	EEG_STYLE_CSV,
};

/* Set ->style, and zero the rest. */
struct eeg_results {
	enum eeg_style style;
	EEG_LIST(char *) names;
	EEG_LIST(struct eeg_held_cell {
		char *text;
		bool is_number;
	})
	held;
	size_t cells;
	struct eeg_json json;
};

/* In this order: the names, the cells row by row, and the end. Then another
 * answer may follow. */
void eeg_add_column(struct eeg_results *results, const char *name);
/* `text` is NULL for SQL's NULL. */
void eeg_add_cell(struct eeg_results *results, const char *text,
		  bool is_number);
void eeg_end_results(struct eeg_results *results);

#endif
